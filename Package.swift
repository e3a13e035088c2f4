// swift-tools-version:5.9
// Lets Swift `import CLinnet`: from the XCFramework once scripts/apple.sh has built it, and otherwise from an installed
// Linnet that pkg-config finds.

import Foundation
import PackageDescription

let framework = "build/apple/CLinnet.xcframework"
let isBuilt = FileManager.default.fileExists(atPath: Context.packageDirectory + "/" + framework)

let package = Package(
    name: "Linnet",
    platforms: [.iOS("16.3"), .macOS("13.3")],
    products: [.library(name: "CLinnet", targets: ["CLinnet"])],
    targets: [
        isBuilt
            ? .binaryTarget(name: "CLinnet", path: framework)
            : .systemLibrary(name: "CLinnet", path: "include/linnet", pkgConfig: "linnet")
    ]
)
