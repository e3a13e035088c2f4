#include "store/home.h"

#include <gtest/gtest.h>

#include "environment.h"
#include "support/files.h"
#include "support/results.h"

namespace linnet::testing {
namespace {

TEST(Home, IsFoundThroughTheEnvironment) {
  const auto root = [](const char* linnet, const char* data, const char* user) -> std::string {
    const ScopedVariable first("LINNET_HOME", linnet), second("XDG_DATA_HOME", data), third("HOME", user);
    const Result<Home> home = Home::locate();
    return home.ok() ? home->root().string() : "none";
  };
  EXPECT_EQ(root("/l", "/d", "/u"), "/l");
  EXPECT_EQ(root("", "", ""), "none");
#ifdef __APPLE__
  EXPECT_EQ(root("", "/d", "/u"), "/u/Library/Application Support/Linnet");
#else
  EXPECT_EQ(root("", "/d", "/u"), "/d/linnet");
  EXPECT_EQ(root("", "relative", "/u"), "/u/.local/share/linnet");
#endif
}

TEST(Home, GivesEachNameItsOwnFile) {
  const TemporaryFolder folder;
  const Home home(folder / "new/modèles 試");
  const std::vector<std::string> names = {"Org/Tiny-1.5B", "a",   "a-b", "a.linnet",
                                          "a/b",           "a:b", "a@b", "a_b"};
  for (const std::string& name : names) {
    const Path path = must(home.manifest_path(name));
    EXPECT_EQ(path.parent_path(), home.root() / "models");
    must(write_file_atomically(path, bytes_of(name)));
  }
  EXPECT_EQ(must(home.model_names()), names);
  EXPECT_EQ(contents_of(must(home.manifest_path("org/tiny-1.5b:latest"))), "Org/Tiny-1.5B");
}

TEST(Home, RefusesOtherNames) {
  const TemporaryFolder folder;
  const Home home(folder.path());
  for (const std::string& name :
       std::vector<std::string>{"", "..", "../a", "a/../b", "/a", "a/", "a+b", "a=b", "a b", "-a", "a:b:c",
                                std::string("a\0b", 3), std::string(201, 'a')}) {
    EXPECT_TRUE(fails_with(home.manifest_path(name), ErrorCode::kInvalidArgument, "not a model name"))
        << name;
  }
}

TEST(Home, KeepsReceiptsByCanonicalPath) {
  const TemporaryFolder folder;
  const Home home(folder / "home");
  const Path model = folder.write("m.linnet", "x");
  std::filesystem::create_symlink(model, folder / "link");
  const std::vector<uint8_t> receipt = {0, 255, 10};
  home.save_receipt(folder / "link", receipt);
  EXPECT_EQ(home.load_receipt(model), receipt);
  EXPECT_FALSE(home.load_receipt(folder.write("other/m.linnet", "x")));
  home.remove_receipt(model);
  EXPECT_FALSE(home.load_receipt(model));

  const Home unwritable(model / "home");
  unwritable.save_receipt(model, receipt);
  EXPECT_FALSE(unwritable.load_receipt(model));
}

}  // namespace
}  // namespace linnet::testing
