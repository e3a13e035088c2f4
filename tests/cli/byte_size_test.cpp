#include "cli/byte_size.h"

#include <gtest/gtest.h>

namespace linnet::cli {
namespace {

TEST(ByteSize, EveryUnitIsBinary) {
  for (const char* text :
       {"300M", "300m", "300MB", "300MiB", "300 mib", "307200K", "314572800", "314572800B"})
    EXPECT_EQ(parse_byte_size(text), 314'572'800u) << text;
  EXPECT_EQ(parse_byte_size("1.5G"), 1'610'612'736u);
}

TEST(ByteSize, RefusesWhatIsNoSize) {
  for (const char* text :
       {"", "M", "0", "-1M", "1.5", "1,5G", "3X", "3Mi", "3iB", "3MBB", "1e3", "inf", "nanG", "99999999999G"})
    EXPECT_FALSE(parse_byte_size(text)) << text;
}

}  // namespace
}  // namespace linnet::cli
