#pragma once

#include <deque>
#include <map>
#include <vector>

#include "platform/mapping.h"

namespace linnet {

struct Page {
  uint8_t* data;
  size_t users = 0;
  uint64_t edition = 0;  // New whenever it is about to be written, so that a copy can tell that it is stale.
  Page* next = nullptr;  // In a list of unused pages.
};

// The pages of all an engine's caches. A page takes memory only while it has users, and is zero when taken.
// Not thread-safe.
class PagePool {
 public:
  // Pages of one size. As long as no holder uses more than it reserved, take() cannot fail.
  class Stock {
   public:
    Page* take();
    Page* renew(Page* page) {
      page->edition = ++editions_;
      return page;
    }
    // Ends one use.
    void give_back(Page* page);

   private:
    friend PagePool;

    size_t page_bytes_ = 0, reserved_ = 0;
    uint64_t editions_ = 0;
    std::vector<Mapping> slabs_;
    std::deque<Page> pages_;
    Page* unused_ = nullptr;
  };

  // The memory that a page of this size takes.
  static size_t resident_bytes(size_t page_bytes);

  Result<Stock*> reserve(size_t page_bytes, size_t count);
  // The holder has given its pages back. Those that others share live on.
  void unreserve(Stock* stock, size_t count);

 private:
  std::map<size_t, Stock> stocks_;
};

}  // namespace linnet
