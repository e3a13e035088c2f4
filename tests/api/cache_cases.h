#pragma once

#include <ostream>

#include "tiny_model.h"

namespace linnet::testing {

struct CacheCase {
  const char *weights, *cache;
};

inline void PrintTo(const CacheCase& one, std::ostream* out) {
  *out << one.weights << '_';
  for (const char letter : std::string_view(one.cache)) *out << (std::isalnum(letter) ? letter : '_');
}

inline constexpr CacheCase kCacheCases[] = {
    {"q4", "f32"},      {"q4", "f16"},       {"q4", "q8"},        {"q4", "k4v4"},
    {"q4", "k4v3"},     {"q4", "k3v3"},      {"q4", "k3v2"},      {"q4", "k2v2"},
    {"q4", "turbo3"},   {"q4", "qjl3"},      {"q4", "polar"},     {"q4", "k3v3,1=q8"},
    {kWindowed, "f16"}, {kWindowed, "q8"},   {kWindowed, "k3v3"}, {kWindowed, "q8,0=k4v3"},
    {kRecurrent, "q8"}, {kRecurrent, "k3v3"}};

}  // namespace linnet::testing
