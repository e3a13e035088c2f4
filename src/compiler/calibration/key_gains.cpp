#include "compiler/calibration/key_gains.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numeric>

#include "compiler/quantise/lowering.h"

namespace linnet {
namespace {

constexpr size_t kBalancingTokens = 512;
// Of a head's mean. A channel that is silent on this text may not be on another.
constexpr double kLeastEnergyShare = 1e-3;

// Adds a floor to one head's energies, and scales them to a mean of about 1. False if they are of no use.
bool normalise_energies(std::span<double> energies) {
  const double mean = std::reduce(energies.begin(), energies.end()) / static_cast<double>(energies.size());
  for (double& energy : energies) energy = energy / mean + kLeastEnergyShare;
  return std::isnormal(mean);
}

}  // namespace

Result<KeyBalancer> KeyBalancer::create(const Workshop& workshop) {
  LINNET_ASSIGN(auto samples, tokenize_samples(workshop.source, built_in_calibration(), kBalancingTokens));
  LINNET_ASSIGN(Stream stream, Stream::create(workshop, std::move(samples)));
  LINNET_ASSIGN(const Piece embedding, lower_float(workshop, 0, stream.samples()));
  LINNET_TRY(stream.advance(embedding, 0));
  return KeyBalancer(workshop, std::move(stream));
}

// A score's error is the query times the key's error, which rotation spreads over all channels. It is least
// when each channel of the keys is multiplied by sqrt(the queries' rms / the keys' deviation within a tile).
std::vector<float> KeyBalancer::measure(const AttentionOp& op) const {
  const Plan& plan = workshop_->source.plan();
  const size_t head_size = plan.caches[op.cache].head_size, width = plan.buffers[*op.keys].width;
  const size_t query_width = plan.buffers[op.queries].width, group = query_width / width;
  const std::vector<float>& frequencies = plan.ropes[op.rope].frequencies;
  const size_t pairs = frequencies.size();

  std::vector<double> queries(width), keys(width), sums(width);
  stream_.for_each_row(op.queries, [&](const float* row) {
    for (size_t i = 0; i < query_width; ++i)
      queries[i / head_size / group * head_size + i % head_size] += double{row[i]} * row[i];
  });
  size_t sample = 0, position = 0;
  stream_.for_each_row(*op.keys, [&](const float* row) {
    std::vector<double> turned(row, row + width);
    for (size_t pair = 0; pair < pairs; ++pair) {
      const std::complex<double> turn = std::polar(1.0, static_cast<double>(position) * frequencies[pair]);
      for (size_t i = pair; i < width; i += head_size) {
        const std::complex<double> key = turn * std::complex(turned[i], turned[i + pairs]);
        std::tie(turned[i], turned[i + pairs]) = std::pair(key.real(), key.imag());
      }
    }
    const size_t in_tile = position++ % kTileTokens + 1;
    const bool sample_ends = position == stream_.samples()[sample].size();
    for (size_t i = 0; i < width; ++i) {
      keys[i] += turned[i] * turned[i];
      sums[i] += turned[i];
      if (in_tile == kTileTokens || sample_ends)
        keys[i] -= std::pow(std::exchange(sums[i], 0), 2) / static_cast<double>(in_tile);
    }
    if (sample_ends) std::tie(sample, position) = std::pair(sample + 1, 0);
  });

  std::vector<float> gains(width, 1);
  for (size_t first = 0; first < width; first += head_size) {
    if (!normalise_energies({&queries[first], head_size}) || !normalise_energies({&keys[first], head_size}))
      continue;
    for (size_t i = 0; i < head_size; ++i) {
      // Far into a text, RoPE has mixed the two channels of a pair.
      const size_t partner = first + (i < pairs ? i + pairs : i < 2 * pairs ? i - pairs : i);
      const double ratio = (queries[first + i] + queries[partner]) / (keys[first + i] + keys[partner]);
      // In steps of a quarter of an octave, which the CPU's rounding will seldom change.
      if (ratio > 0) gains[first + i] = static_cast<float>(std::exp2(std::round(std::log2(ratio)) / 4));
    }
  }
  return gains;
}

Status KeyBalancer::pass(Piece& piece, size_t index) {
  const size_t last = workshop_->source.plan().tail();
  if (auto* attention = std::get_if<AttentionOp>(&piece.ops.at(index))) {
    const std::string name = concat("cache.", attention->cache);
    std::vector<float>& gains = query_gains_[attention->cache];
    if (attention->keys) {
      gains = measure(*attention);
      LINNET_ASSIGN(attention->key_gain, piece.add_vector(name + ".key_gain", gains));
      for (float& gain : gains) gain = 1 / gain;
    }
    LINNET_ASSIGN(attention->query_gain, piece.add_vector(name + ".query_gain", gains));
  }
  return index > 0 && index < last ? stream_.advance(piece, index) : Status();
}

}  // namespace linnet
