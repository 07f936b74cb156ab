// What firmware on a port tells the host about its models.
#include "core/session.h"
#include "et_cm33/board.h"
#include "et_cm33/model.h"
#include "model/failure.h"
#include "model/pool.h"
#include "model/timing.h"

namespace et_cm33 {

void report_model_usage() {
  static Reported inferences, pools[3];
  if (timing.count > 0 && inferences.update(timing.count)) {
    Line line("time");
    line.key("cycles").number(timing.slowest_cycles).count("hz", board_cpu_hz());
    line.count("count", timing.count).key("total").number(timing.total_cycles).send_record();
  }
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
