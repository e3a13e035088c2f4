#include "compiler/sensitivity.h"

#include "compiler/calibration/judge.h"

namespace linnet {
namespace {

// Layers near the ends differ most from their neighbours, so they are measured alone; the rest in threes.
constexpr size_t kLoneLayers = 3, kLayersInBand = 3;

// The tensors that start from one operation on and are measured from the same stream.
struct Band {
  size_t first_op;
  std::vector<std::vector<TensorId>> groups;  // Each is measured as one.
};

std::vector<Band> bands_of(const Graph& graph) {
  const Plan& plan = graph.plan;
  const size_t layers = graph.layers;
  std::vector<Band> bands = {{0, {{plan.head().table.rows}}}};
  for (const TensorId table : plan.untied_embeddings()) bands[0].groups.push_back({table});
  std::map<Role, size_t> group_of;
  size_t next_band_layer = 0;
  for (size_t index = 0; index < plan.ops.size(); ++index) {
    for (const TensorId id : matrices_of(plan.ops[index])) {
      const auto [role, layer] = graph.places[id];
      if (layer >= next_band_layer) {
        const bool lone = layer < kLoneLayers || layer + kLoneLayers >= layers;
        next_band_layer = lone ? layer + 1 : std::min(layer + kLayersInBand, layers - kLoneLayers);
        bands.push_back({index, {}});
        group_of.clear();
      }
      std::vector<std::vector<TensorId>>& groups = bands.back().groups;
      if (group_of.emplace(role, groups.size()).second) groups.emplace_back();
      groups[group_of[role]].push_back(id);
    }
  }
  return bands;
}

class Prober {
 public:
  explicit Prober(const Workshop& workshop)
      : workshop_(workshop),
        plan_(workshop.source.plan()),
        carrier_(carrier_variant(plan_)),
        probe_(probe_variant(plan_)),
        judge_(workshop, "sensitivity reference") {}

  Status set_reference(const Stream& start) const {
    if (judge_.has_reference()) return {};
    LINNET_ASSIGN(Stream stream, start.copy());
    LINNET_TRY(carrier_.run(workshop_, stream, 0, head()));
    LINNET_ASSIGN(const Piece last, carrier_.piece(workshop_, head()));
    return judge_.set_reference(stream, last);
  }

  // The KL from the carrier when the group's tensors are the probe's. Any change at all re-rounds every later
  // activation, which costs some KL too: an empty group measures that, by changing almost nothing.
  Result<double> measure(const Stream& start, size_t first_op, std::span<const TensorId> group) const {
    const std::string name =
        concat("sensitivity ", first_op, ' ', group.empty() ? "floor" : concat(group[0]));
    if (workshop_.shelf.has(name)) {
      LINNET_ASSIGN(const Mapping kept, workshop_.shelf.get(name));
      return load<double>(kept.data());
    }
    LINNET_ASSIGN(Stream stream, start.copy());
    for (size_t index = first_op; index < head(); ++index) {
      LINNET_ASSIGN(const Piece piece, mixed_piece(index, group));
      LINNET_TRY(stream.advance(piece, index, group.empty() && index == std::max<size_t>(first_op, 1)));
    }
    LINNET_ASSIGN(const Piece last, mixed_piece(head(), group));
    LINNET_ASSIGN(const Quality quality, judge_.compare(stream, last));
    LINNET_TRY(workshop_.shelf.put(name, bytes_of(std::span(&quality.kl, 1))));
    return quality.kl;
  }

  Status advance(Stream& stream, size_t first, size_t end) const {
    return carrier_.run(workshop_, stream, first, end);
  }

 private:
  size_t head() const { return plan_.ops.size() - 1; }

  // The two variants were made in one pass, so their pieces have the same transforms and the same order.
  Result<Piece> mixed_piece(size_t index, std::span<const TensorId> group) const {
    LINNET_ASSIGN(Piece piece, carrier_.piece(workshop_, index));
    for (size_t i = 0; i < piece.tensors.size(); ++i) {
      const auto is_this = [&](TensorId id) { return plan_.tensors[id].name == piece.tensors[i].name; };
      if (std::ranges::none_of(group, is_this)) continue;
      LINNET_ASSIGN(Piece other, probe_.piece(workshop_, index));
      piece.tensors[i] = other.tensors[i];
      piece.data[i] = std::move(other.data[i]);
    }
    return piece;
  }

  const Workshop& workshop_;
  const Plan& plan_;
  const Variant carrier_, probe_;
  const Judge judge_;
};

// In operations run, with the head counted as a quarter of the model.
size_t cost_of(const Band& band, const Plan& plan) {
  return plan.ops.size() * 5 / 4 - band.first_op;
}

size_t total_cost(const std::vector<Band>& bands, const Plan& plan) {
  size_t cost = 0;
  for (const Band& band : bands) cost += (band.groups.size() + 1) * cost_of(band, plan);
  return cost;
}

}  // namespace

Variant probe_variant(const Plan& plan) {
  return {"probe", probe_mix(plan)};
}

size_t sensitivity_passes(const Graph& graph) {
  return total_cost(bands_of(graph), graph.plan) / graph.plan.ops.size();
}

Result<Sensitivities> measure_sensitivities(const Workshop& workshop, std::vector<Sample> samples) {
  const Plan& plan = workshop.source.plan();
  const std::vector<Band> bands = bands_of(workshop.source.graph());
  const Prober prober(workshop);
  LINNET_ASSIGN(Stream stream, Stream::create(workshop, std::move(samples)));
  LINNET_TRY(prober.set_reference(stream));
  Sensitivities sensitivities(plan.tensors.size());
  size_t reached = 0, spent = 0;
  const auto measure = [&](const Band& band, std::span<const TensorId> group) {
    workshop.meter.reach(std::exchange(spent, spent + cost_of(band, plan)), total_cost(bands, plan));
    return prober.measure(stream, band.first_op, group);
  };
  for (const Band& band : bands) {
    LINNET_TRY(prober.advance(stream, std::exchange(reached, band.first_op), band.first_op));
    LINNET_ASSIGN(const double floor, measure(band, {}));
    for (const std::vector<TensorId>& group : band.groups) {
      LINNET_ASSIGN(const double kl, measure(band, group));
      // A reading near the floor is mostly noise, and no proof that the tensor does not matter.
      for (const TensorId id : group)
        sensitivities[id] = std::max({kl - floor, kl / 5, 1e-12}) / group.size();
    }
  }
  return sensitivities;
}

}  // namespace linnet
