// Checks a model, so that a failure has a cause in words, and then loads it.
#include "config.h"
#include "core/kernel.h"
#include "et_cm33/board.h"
#include "model/engine.h"
#include "model/pte.h"

namespace et_cm33 {
namespace {

[[noreturn]] void raise_corrupt() {
  raise("model", kInvalidProgram, "the model is truncated or corrupt");
}

// Not inlined, so that its buffer is off the stack while ExecuTorch loads. Likewise below.
[[gnu::noinline]] Pte::Offset find_method(const et_cm33_model_t& model, const Pte& pte) {
  Line line;
  if (!pte.has_identifier()) {
    line.text("there is no ExecuTorch program (ET12) at 0x");
    raise("model", kInvalidProgram, line.hex(reinterpret_cast<uintptr_t>(model.data)).c_str());
  }
  if (pte.declared_bytes() > model.bytes) {
    line.text("the model is truncated: ").number(model.bytes).text(" of ");
    raise("model", kInvalidProgram, line.number(pte.declared_bytes()).text(" bytes").c_str());
  }
  if (pte.method(0) == 0) raise_corrupt();
  const Pte::Offset method = pte.method(model.method);
  if (method == 0) raise("method", kInvalidArgument, "the model has no such method");
  // The runner takes any model, and asks it for its inputs.
  if (!ET_CM33_RUNNER && pte.interface_checksum(method) != model.interface) {
    line.text("the model at 0x").hex(reinterpret_cast<uintptr_t>(model.data));
    line.text(" has other inputs or outputs than the firmware was built for");
    raise("model", kInvalidArgument, line.c_str());
  }
  return method;
}

[[gnu::noinline]] void require_kernels(const Pte& pte, Pte::Offset method) {
  static constexpr char kLacks[] = "the firmware lacks the operator ";
  for (uint32_t index = 0;; ++index) {
    Line line;
    if (!pte.add_operator_name(line.text(kLacks), method, index)) break;
    const char* name = line.c_str() + sizeof kLacks - 1;
    if (*name == '\0') raise_corrupt();
    if (!engine::has_operator(name)) raise("method", kOperatorMissing, line.c_str());
  }
  for (uint32_t index = 0; const char* id = pte.delegate_id(method, index); ++index) {
    if (engine::has_delegate(id)) continue;
    raise("method", kNotFound, Line().text("the firmware lacks the delegate ").text(id).c_str());
  }
}

void start_npu() {
#if ET_CM33_NPU
  static bool is_started;
  if (is_started) return;
  if (const char* problem = board_npu_init()) raise("npu", 0, problem);
  is_started = true;
#endif
}

void load(void* argument) {
  auto& model = *static_cast<et_cm33_model_t*>(argument);
#ifdef ET_CM33_MODEL_ADDRESS
  board_cache_invalidate(model.data, model.bytes);
#endif
  const Pte pte(model.data, model.bytes);
  const Pte::Offset method = find_method(model, pte);
  require_kernels(pte, method);
  // A firmware for several models need not depend on the NPU for those that do not use it.
  if (pte.delegate_id(method, 0) != nullptr) start_npu();
  Pool& large = planned_pool.size() > 0 ? planned_pool : method_pool;
  Pool& planned = pte.planned_bytes(method) > ET_CM33_PLANNED_ABOVE ? large : method_pool;
  model.loaded = &engine::load(model, pte.method_name(method), planned, large);
}

}  // namespace
}  // namespace et_cm33

// An emulator stops a project here to check the models.
[[gnu::noipa]] bool et_cm33_model_load(et_cm33_model_t* model) {
  using namespace et_cm33;
  const Lock lock(Shared::kModels);
  const size_t method_used = method_pool.used();
  const size_t planned_used = planned_pool.used();
  if (model->loaded != nullptr || attempt(load, model)) return true;
  // The caller may try again, or go on with its other models.
  method_pool.rewind(method_used);
  planned_pool.rewind(planned_used);
  scratch_pool.rewind(0);
  return false;
}
