#include "tests/fuzz/allocations.hpp"

#include <algorithm>
#include <cstdlib>
#include <new>

thread_local std::size_t largestAllocation = 0;

void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  largestAllocation = std::max(largestAllocation, size);
  return std::malloc(std::max<std::size_t>(size, 1));
}

void* operator new(std::size_t size) {
  if (void* memory = operator new(size, std::nothrow)) return memory;
  throw std::bad_alloc();
}

void operator delete(void* memory) noexcept {
  std::free(memory);
}

void operator delete(void* memory, std::size_t /*size*/) noexcept {
  std::free(memory);
}
