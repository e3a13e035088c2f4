#include "engine/scheduler.h"

#include "platform/system_files.h"

namespace linnet {

Scheduler::Scheduler(Path root, size_t threads, size_t decode_threads)
    : root_(std::move(root)),
      status_(root_ == "/" ? Path() : root_ / "proc/self/status"),
      threads_(threads),
      decode_threads_(decode_threads),
      most_threads_(std::max(threads, decode_threads)) {
  if (threads == 0)
    most_threads_ = std::max(most_threads_, Schedule::most_threads(Topology::read(root_, allowed())));
}

CpuSet Scheduler::allowed() const {
  std::array<char, 4096> buffer;
  const CpuSet listed =
      parse_cpu_list(status_.empty() ? "" : named_text(read_into(status_, buffer), "Cpus_allowed_list"));
  return listed.any() ? listed : allowed_cpus();
}

Scheduler::Outlook Scheduler::outlook() {
  const CpuSet now = allowed();
  const std::scoped_lock lock(mutex_);
  if (now == outlook_.allowed) return outlook_;
  topology_ = Topology::read(root_, now);
  Schedule usual = Schedule::usual_for(topology_);
  if (threads_ > 0) usual = {{threads_}, {threads_}, {std::min(threads_, usual.lean.threads)}};
  if (decode_threads_ > 0) {
    usual.decode = {decode_threads_,
                    decode_threads_ <= usual.decode.cpus.count() ? usual.decode.cpus : CpuSet()};
    usual.lean = {std::min(decode_threads_, usual.lean.threads), usual.decode.cpus};
  }
  for (Crew* crew : {&usual.prefill, &usual.decode, &usual.lean})
    crew->threads = std::min(crew->threads, most_threads_);
  return outlook_ = {now, usual};
}

Topology Scheduler::topology() {
  outlook();
  const std::scoped_lock lock(mutex_);
  return topology_;
}

}  // namespace linnet
