// What firmware on a port tells the host about its models.
#include "core/session.h"
#include "et_cm33/board.h"
#include "et_cm33/model.h"
#include "model/failure.h"
#include "model/pool.h"
#include "model/timing.h"

[[gnu::weak]] uint32_t board_npu_hz() { return 0; }

namespace et_cm33 {
namespace {

// The lowest, so that cycles never turn into less time than they took.
uint32_t lowest_cpu_hz, lowest_npu_hz;
bool have_clocks_changed;

void note_rate(uint32_t& lowest, uint32_t now) {
  if (lowest != 0 && lowest != now) have_clocks_changed = true;
  if (lowest == 0 || now < lowest) lowest = now;
}

// Not inlined, so that no two lines are on the stack at once.
[[gnu::noinline]] void report_time() {
  Line line("time");
  line.key("cycles").number(timing.slowest_cycles).count("hz", lowest_cpu_hz);
  line.count("count", timing.count).key("total").number(timing.total_cycles);
  if (lowest_npu_hz != 0) line.count("npu", lowest_npu_hz);
  if (have_clocks_changed) line.count("varied", 1);
  line.send_record();
}

}  // namespace

void note_clocks() {
  note_rate(lowest_cpu_hz, board_cpu_hz());
  note_rate(lowest_npu_hz, board_npu_hz());
}

void report_model_usage() {
  static Reported inferences, pools[3];
  if (timing.count > 0 && inferences.update(timing.count)) report_time();
  Reported* reported = pools;
  for (const Pool* pool : {&method_pool, &planned_pool, &scratch_pool}) {
    report_pool(*reported++, pool->name(), pool->peak(), pool->size());
  }
}

void add_instruction(Line& record) {
  if (running_instruction != kNoInstruction) record.count("instruction", running_instruction);
}

}  // namespace et_cm33

void et_cm33_model_fail() {
  using namespace et_cm33;
  if (latest_failure.stage == nullptr) fail("model", "no load or run has failed");
  running_instruction = latest_failure.instruction;
  fail(latest_failure.stage, latest_failure.words, latest_failure.status);
}
