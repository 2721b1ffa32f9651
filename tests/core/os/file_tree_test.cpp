#include "core/os/file_tree.hpp"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <cstdlib>
#include <string>

#include "core/os/files.hpp"
#include "core/os/system.hpp"

namespace gangway {
namespace {

// Runs with few descriptors.
class FileTree : public testing::Test {
 protected:
  FileTree() {
    EXPECT_NE(::mkdtemp(outside.data()), nullptr);
    tree = outside + "/tree";
    makeDirectories(tree);
    ::getrlimit(RLIMIT_NOFILE, &before);
    const rlimit few{64, before.rlim_max};
    EXPECT_EQ(::setrlimit(RLIMIT_NOFILE, &few), 0);
  }
  ~FileTree() override {
    ::setrlimit(RLIMIT_NOFILE, &before);
    removeTree(outside);
  }

  // Each level has the next, a file, and a directory with a file in it.
  void dig(std::size_t levels) const {
    Descriptor level = openFile(tree, O_RDONLY);
    for (std::size_t made = 0; made < levels; ++made) {
      for (const char* name : {"beside", "below"}) ASSERT_EQ(::mkdirat(level.get(), name, 0700), 0);
      for (const char* name : {"file", "beside/file"}) ASSERT_EQ(::mknodat(level.get(), name, 0600, 0), 0);
      level = Descriptor(::openat(level.get(), "below", O_RDONLY));
    }
  }

  // A disk that discards each freed block takes milliseconds to remove a directory.
  std::string outside =
      (::access("/dev/shm", W_OK) == 0 ? "/dev/shm/" : testing::TempDir()) + "gangway-tree-XXXXXX";
  std::string tree;
  rlimit before{};
};

TEST_F(FileTree, DeeperThanAnyPathIsMeasuredAndRemoved) {
  dig(1500);
  const TreeSize size = measureFiles(tree, {});
  EXPECT_EQ(size.all.files, 4 * 1500);
  EXPECT_FALSE(size.tooDeep);
  removeTree(tree);
  EXPECT_TRUE(namesIn(outside).empty());
}

TEST_F(FileTree, TooDeepToMeasureSaysSo) {
  Descriptor level = openFile(tree, O_RDONLY);
  for (std::size_t made = 0; made <= mostMeasuredLevels; ++made) {
    ASSERT_EQ(::mkdirat(level.get(), "d", 0700), 0);
    level = Descriptor(::openat(level.get(), "d", O_RDONLY));
  }
  level.close();
  EXPECT_TRUE(measureFiles(tree, {}).tooDeep);
}

TEST_F(FileTree, EndsAtItsSymbolicLinks) {
  makeDirectories(outside + "/precious");
  replaceFile(outside + "/precious/file", "text");
  for (const std::string& link : {tree + "/link", outside + "/link"})
    ASSERT_EQ(::symlink((outside + "/precious").c_str(), link.c_str()), 0);
  EXPECT_EQ(measureFiles(tree, {}).all.files, 1);
  for (const char* name : {"/tree", "/link", "/missing"}) removeTree(outside + name);
  EXPECT_EQ(namesIn(outside), std::vector<std::string>{"precious"});
  EXPECT_EQ(readFile(outside + "/precious/file"), "text");
}

TEST_F(FileTree, IsRemovedByItsOwnerWhateverItsModes) {
  constexpr uid_t nobody = 65534;
  const bool root = ::geteuid() == 0;
  if (root) {
    for (const std::string& path : {outside, tree}) ASSERT_EQ(::chown(path.c_str(), nobody, nobody), 0);
    ASSERT_EQ(::seteuid(nobody), 0);
  }
  dig(40);
  for (int levels = 40; levels >= 0; --levels) {
    std::string path = tree;
    for (int level = 0; level < levels; ++level) path += "/below";
    EXPECT_EQ(::chmod(path.c_str(), levels % 2 == 0 ? 0 : 0500), 0);
  }
  EXPECT_NO_THROW(removeTree(tree));
  EXPECT_TRUE(!root || ::seteuid(0) == 0);
  EXPECT_TRUE(namesIn(outside).empty());
}

TEST_F(FileTree, CountsBlocksOnceAndNoHoles) {
  constexpr std::int64_t bytes = 1 << 20;
  const Descriptor file = openFile(tree + "/file", O_WRONLY | O_CREAT);
  ASSERT_EQ(::posix_fallocate(file.get(), 0, bytes), 0);
  ASSERT_EQ(::ftruncate(file.get(), 100 * bytes), 0);
  ASSERT_EQ(::link((tree + "/file").c_str(), (tree + "/again").c_str()), 0);
  const TreeSize size = measureFiles(tree, {});
  EXPECT_EQ(size.all.bytes / bytes, 1);
  EXPECT_EQ(size.recent, size.all);
  EXPECT_EQ(measureFiles(tree, currentTime() + std::chrono::hours(1)).recent, DiskSpace{});
}

}  // namespace
}  // namespace gangway
