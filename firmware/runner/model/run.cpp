// The API of a model that is loaded.
#include <algorithm>

#include "core/kernel.h"
#include "et_cm33/app.h"
#include "model/engine.h"
#include "model/pte.h"
#include "model/timing.h"

using et_cm33::engine::Side;

// An emulator finds this and et_cm33_model_run by name, and so profiles the firmware that ships.
extern "C" [[gnu::noipa, gnu::used]] et_cm33::Status et_cm33_step(et_cm33_model_t* model,
                                                                  int32_t instruction) {
  et_cm33::running_instruction = instruction;
  return et_cm33::engine::step(*model->loaded);
}

namespace et_cm33 {

Timing timing;

namespace {

[[noreturn, gnu::noinline]] void raise_step_failure(const et_cm33_model_t& model, Status status) {
  const Pte pte(model.data, model.bytes);
  Line line;
  pte.add_callee(line.text("the inference failed in "), pte.method(model.method),
                 running_instruction);
  raise("execute", status, line.text(", instruction ").number(running_instruction).c_str());
}

void run(void* argument) {
  auto* model = static_cast<et_cm33_model_t*>(argument);
  if (model->loaded == nullptr) raise("execute", kInvalidState, "the model is not loaded");
  // A run that failed may have left some behind.
  scratch_pool.rewind(0);
  engine::start(*model->loaded);
  for (int32_t next; (next = engine::next_instruction(*model->loaded)) != kNoInstruction;) {
    if (const Status status = et_cm33_step(model, next)) raise_step_failure(*model, status);
  }
}

bool find(const et_cm33_model_t* model, Side side, size_t index, et_cm33_tensor_t& tensor) {
  return model->loaded != nullptr && engine::find_tensor(*model->loaded, side, index, tensor);
}

et_cm33_tensor_t tensor_at(const et_cm33_model_t* model, Side side, size_t index) {
  et_cm33_tensor_t tensor{};
  find(model, side, index, tensor);
  return tensor;
}

size_t tensor_count(const et_cm33_model_t* model, Side side) {
  size_t count = 0;
  for (et_cm33_tensor_t tensor; find(model, side, count, tensor);) ++count;
  return count;
}

}  // namespace
}  // namespace et_cm33

[[gnu::noipa, gnu::used]] bool et_cm33_model_run(et_cm33_model_t* model) {
  using namespace et_cm33;
  const Lock lock(Shared::kModels);
  note_clocks();
  const uint64_t start = et_cm33_cycles();
  if (!attempt(run, model)) return false;
  const uint64_t cycles = et_cm33_cycles() - start;
  note_clocks();
  timing = {timing.count + 1, std::max(timing.slowest_cycles, cycles),
            timing.total_cycles + cycles};
  return true;
}

void et_cm33_model_reset(et_cm33_model_t* model) {
  if (model->loaded != nullptr) et_cm33::engine::reset_state(*model->loaded);
}

size_t et_cm33_model_input_count(const et_cm33_model_t* model) {
  return et_cm33::tensor_count(model, Side::kInputs);
}

size_t et_cm33_model_output_count(const et_cm33_model_t* model) {
  return et_cm33::tensor_count(model, Side::kOutputs);
}

et_cm33_tensor_t et_cm33_model_input(const et_cm33_model_t* model, size_t index) {
  return et_cm33::tensor_at(model, Side::kInputs, index);
}

et_cm33_tensor_t et_cm33_model_output(const et_cm33_model_t* model, size_t index) {
  return et_cm33::tensor_at(model, Side::kOutputs, index);
}
