#include "store/download.h"

#include <gtest/gtest.h>

#include "mock_server.h"
#include "support/files.h"
#include "support/results.h"

namespace linnet::testing {
namespace {

using namespace std::chrono_literals;
using Offsets = std::vector<size_t>;

class DownloadTest : public ::testing::Test {
 protected:
  Status run(const MockServer::Handler& handler, const ProgressCallback& progress = {}) {
    const MockServer server(handler);
    HttpClient client = must(HttpClient::create({server.url(), "secret", stall_limit_, 1ms}));
    Status status = download(client, remote_, folder_ / "w", progress);
    requests_ = server.requests();
    return status;
  }
  MockServer::Handler honest() const {
    return [this](const MockRequest& request) { return ranged_reply(request, weights_); };
  }
  Offsets offsets() const {
    Offsets all;
    for (const MockRequest& request : requests_) all.push_back(request.first_byte);
    return all;
  }
  bool arrived() const { return contents_of(folder_ / "w") == weights_ && !exists(folder_ / "w.part"); }

  TemporaryFolder folder_;
  std::string weights_ = sample_weights();
  RemoteFile remote_{"/a/w", weights_.size(), kSampleSha256};
  std::chrono::milliseconds stall_limit_ = 20s;
  std::vector<MockRequest> requests_;
};

TEST_F(DownloadTest, ResumesFromThePart) {
  folder_.write("w.part", weights_.substr(0, 1000));
  must(run(honest()));
  EXPECT_TRUE(arrived());
  EXPECT_EQ(offsets(), Offsets{1000});
}

TEST_F(DownloadTest, TakesAFullReplyToARange) {
  folder_.write("w.part", weights_.substr(0, 1000));
  must(run([&](const MockRequest&) { return MockReply{.body = weights_}; }));
  EXPECT_TRUE(arrived());
  EXPECT_EQ(offsets(), Offsets{1000});
}

TEST_F(DownloadTest, StartsOverAfter416) {
  folder_.write("w.part", weights_.substr(0, 1000));
  must(run([&](const MockRequest& request) {
    return request.first_byte ? MockReply{416, "", "no"} : honest()(request);
  }));
  EXPECT_TRUE(arrived());
  EXPECT_EQ(offsets(), (Offsets{1000, 0}));
}

TEST_F(DownloadTest, StartsOverWhenThePartWasSpoilt) {
  folder_.write("w.part", "spoilt");
  must(run(honest()));
  EXPECT_TRUE(arrived());
  EXPECT_EQ(offsets(), (Offsets{6, 0}));
}

TEST_F(DownloadTest, KeepsNothingWithTheWrongHashOrSize) {
  weights_[1234] ^= 1;
  EXPECT_TRUE(fails_with(run(honest()), ErrorCode::kDamaged, kSampleSha256));
  weights_ += 'x';
  EXPECT_TRUE(fails_with(run(honest()), ErrorCode::kDamaged, "more than the 300000 bytes"));
  EXPECT_TRUE(is_empty(folder_.path()));
}

TEST_F(DownloadTest, OutlastsDropsWhileItGainsGround) {
  must(run([&](const MockRequest& request) {
    MockReply reply = ranged_reply(request, weights_);
    reply.send_only = 40'000;
    return reply;
  }));
  EXPECT_TRUE(arrived());
  EXPECT_EQ(requests_.size(), 8);
}

TEST_F(DownloadTest, GivesUpWhenItGainsNone) {
  const auto restarts = [&](const MockRequest&) { return MockReply{.body = weights_, .send_only = 10}; };
  EXPECT_TRUE(fails_with(run(restarts), ErrorCode::kIo, "gave up after 5 tries"));
  EXPECT_TRUE(fails_with(run([](const MockRequest&) { return MockReply{503}; }), ErrorCode::kIo,
                         "HTTP 503); gave up"));
}

TEST_F(DownloadTest, ResumesAfterAStall) {
  stall_limit_ = 300ms;
  must(run([&](const MockRequest& request) {
    return request.first_byte ? honest()(request)
                              : MockReply{.body = weights_, .send_only = 500, .stall = true};
  }));
  EXPECT_TRUE(arrived());
  EXPECT_EQ(offsets().back(), 500);
}

TEST_F(DownloadTest, CancelsWhileStalledAndKeepsThePart) {
  const auto start = std::chrono::steady_clock::now();
  int silent_ticks = 0;
  const Status status =
      run([&](const MockRequest&) { return MockReply{.body = weights_, .send_only = 500, .stall = true}; },
          [&](const Progress& now) { return now.done != 500 || now.total != 300'000 || ++silent_ticks < 5; });
  EXPECT_TRUE(fails_with(status, ErrorCode::kCancelled, "downloading w"));
  EXPECT_LT(std::chrono::steady_clock::now() - start, 3s);
  EXPECT_EQ(contents_of(folder_ / "w.part"), weights_.substr(0, 500));
}

TEST_F(DownloadTest, SendsTheTokenOnlyToTheEndpoint) {
  const MockServer storage(honest());
  must(run([&](const MockRequest& request) {
    return MockReply{302, concat("Location: ", request.path == "/a/w" ? "../b/w" : storage.url(), "\r\n"),
                     "moved"};
  }));
  EXPECT_TRUE(arrived());
  EXPECT_EQ(requests_.at(1).path, "/b/w");
  EXPECT_EQ(requests_.at(1).authorization, "Bearer secret");
  EXPECT_EQ(storage.requests().at(0).authorization, "");
}

TEST_F(DownloadTest, RefusesBadRedirects) {
  const auto redirect = [&](const std::string& target) {
    return run([&](const MockRequest&) { return MockReply{302, concat("Location: ", target, "\r\n")}; });
  };
  EXPECT_TRUE(fails_with(redirect("/a/w"), ErrorCode::kIo, "more than 10 times"));
  EXPECT_TRUE(fails_with(redirect("file://" + folder_.write("local", weights_).string()), ErrorCode::kIo,
                         "not secure HTTP"));
}

TEST_F(DownloadTest, ChecksDiskSpaceFirst) {
  remote_.size = uint64_t{1} << 62;
  EXPECT_TRUE(fails_with(run(honest()), ErrorCode::kIo, "not enough disk space"));
  EXPECT_TRUE(requests_.empty());
}

}  // namespace
}  // namespace linnet::testing
