// swift-tools-version:5.9
// Lets Swift `import CLinnet`: for iOS once scripts/apple.sh has built the XCFramework, and otherwise for this machine,
// from an installed Linnet that pkg-config finds.

import Foundation
import PackageDescription

let framework = "build/apple/CLinnet.xcframework"
let isBuilt = FileManager.default.fileExists(atPath: Context.packageDirectory + "/" + framework)

let package = Package(
    name: "Linnet",
    platforms: [isBuilt ? .iOS("16.3") : .macOS("13.3")],
    products: [.library(name: "CLinnet", targets: ["CLinnet"])],
    targets: [
        isBuilt
            ? .binaryTarget(name: "CLinnet", path: framework)
            : .systemLibrary(name: "CLinnet", path: "include/linnet", pkgConfig: "linnet")
    ]
)
