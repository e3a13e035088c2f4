#include "cache/page_pool.h"

#include "base/arithmetic.h"

namespace linnet {

Page* PagePool::Stock::take() {
  Page* page = std::exchange(unused_, unused_->next);
  page->users = 1;
  return renew(page);
}

void PagePool::Stock::give_back(Page* page) {
  if (--page->users > 0) return;
  Mapping::zero({page->data, page_bytes_});
  page->next = std::exchange(unused_, page);
}

size_t PagePool::resident_bytes(size_t page_bytes) {
  return round_up(page_bytes, Mapping::page_bytes());
}

Result<PagePool::Stock*> PagePool::reserve(size_t page_bytes, size_t count) {
  page_bytes = resident_bytes(page_bytes);
  Stock& stock = stocks_[page_bytes];
  stock.page_bytes_ = page_bytes;
  if (stock.reserved_ + count > stock.pages_.size()) {
    const size_t more = stock.reserved_ + count - stock.pages_.size();
    LINNET_ASSIGN(Mapping slab, Mapping::anonymous(more * page_bytes));
    slab.avoid_large_pages();
    uint8_t* first = stock.slabs_.emplace_back(std::move(slab)).data();
    for (size_t page = more; page-- > 0;)
      stock.unused_ = &stock.pages_.emplace_back(Page{first + page * page_bytes, 0, 0, stock.unused_});
  }
  stock.reserved_ += count;
  return &stock;
}

void PagePool::unreserve(Stock* stock, size_t count) {
  stock->reserved_ -= count;
  if (stock->reserved_ == 0) stocks_.erase(size_t{stock->page_bytes_});
}

}  // namespace linnet
