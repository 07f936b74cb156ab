#include <executorch/runtime/backend/interface.h>
#include <executorch/runtime/executor/method.h>
#include <executorch/runtime/executor/program.h>
#include <executorch/runtime/kernel/operator_registry.h>
#include <executorch/runtime/platform/runtime.h>

#include <cstring>
#include <new>

#include "model/engine.h"

// Inputs are written in place, through get_input. set_input would need a copy of each, and links
// soft doubles. step() is what tells which instruction failed.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace et = executorch::runtime;

namespace et_cm33::engine {

constexpr size_t kBufferAlignment = 16;

template <typename T>
T* allocate(size_t count = 1) {
  return static_cast<T*>(method_pool.allocate(count * sizeof(T), alignof(T)));
}

class PoolAllocator final : public et::MemoryAllocator {
 public:
  explicit PoolAllocator(Pool& pool) : MemoryAllocator(pool.size(), pool.start()), pool_(pool) {}
  void* allocate(size_t bytes, size_t alignment) override {
    return pool_.allocate(bytes, alignment);
  }
  void reset() override { pool_.rewind(0); }

 private:
  Pool& pool_;
};

// ExecuTorch copies from a model only to give its state the initial values. This remembers each
// copy, and so can make them again.
class ModelLoader final : public et::DataLoader {
 public:
  ModelLoader(const uint8_t* data, size_t bytes) : data_(data), bytes_(bytes) {}

  et::Result<et::FreeableBuffer> load(size_t offset, size_t bytes,
                                      const SegmentInfo&) const override {
    if (!holds(offset, bytes)) return et::Error::InvalidProgram;
    return et::FreeableBuffer(data_ + offset, bytes, nullptr);
  }

  et::Error load_into(size_t offset, size_t bytes, const SegmentInfo&,
                      void* target) const override {
    if (!holds(offset, bytes)) return et::Error::InvalidProgram;
    copies_ = new (allocate<Copy>()) Copy{target, data_ + offset, bytes, copies_};
    std::memcpy(target, data_ + offset, bytes);
    return et::Error::Ok;
  }

  et::Result<size_t> size() const override { return bytes_; }

  void repeat_copies() const {
    for (const Copy* copy = copies_; copy != nullptr; copy = copy->earlier) {
      std::memcpy(copy->target, copy->source, copy->bytes);
    }
  }

 private:
  struct Copy {
    void* target;
    const uint8_t* source;
    size_t bytes;
    const Copy* earlier;
  };

  bool holds(size_t offset, size_t bytes) const {
    return offset <= bytes_ && bytes <= bytes_ - offset;
  }

  const uint8_t* data_;
  size_t bytes_;
  mutable const Copy* copies_ = nullptr;
};

// Method has no public way to tell its place, or to start again after a step has failed. An
// explicit instantiation may name private members.
auto& step_state(et::Method& method);
size_t chain_count(const et::Method& method);

template <auto kStepState, auto kChainCount>
struct Reveal {
  friend auto& step_state(et::Method& method) { return method.*kStepState; }
  friend size_t chain_count(const et::Method& method) { return method.*kChainCount; }
};
template struct Reveal<&et::Method::step_state_, &et::Method::n_chains_>;

using Buffers = et::Span<et::Span<uint8_t>>;

template <typename T>
static T& require(et::Result<T>& result, const char* stage, const char* words) {
  if (!result.ok()) raise(stage, static_cast<Status>(result.error()), words);
  return *result;
}

static void clear(Buffers buffers) {
  for (const auto& buffer : buffers) std::memset(buffer.data(), 0, buffer.size());
}

static Buffers plan_memory(const et::Program& program, const char* name, Pool& pool) {
  auto found = program.method_meta(name);
  const auto& meta = require(found, "method", "ExecuTorch cannot load the method");
  const size_t count = meta.num_memory_planned_buffers();
  const Buffers buffers(allocate<et::Span<uint8_t>>(count), count);
  for (size_t index = 0; index < count; ++index) {
    const auto bytes = static_cast<size_t>(meta.memory_planned_buffer_size(index).get());
    buffers[index] = {static_cast<uint8_t*>(pool.allocate(bytes, kBufferAlignment)), bytes};
  }
  // State with no initial values in the model starts from whatever is here.
  clear(buffers);
  return buffers;
}

}  // namespace et_cm33::engine

using namespace et_cm33;
using namespace et_cm33::engine;

// Never destroyed, so no destructor is linked for it.
struct et_cm33_loaded_method {
  et_cm33_loaded_method(const et_cm33_model_t& model, const char* name, Pool& planned_from)
      : loader(model.data, model.bytes),
        program(et::Program::load(&loader)),
        buffers(plan_memory(require(program, "program", "ExecuTorch cannot load the program"), name,
                            planned_from)),
        planned(buffers),
        method(program->load_method(name, &memory)) {
    require(method, "method", "ExecuTorch cannot load the method");
  }

  ModelLoader loader;
  et::Result<et::Program> program;
  Buffers buffers;
  et::HierarchicalAllocator planned;
  PoolAllocator structures{method_pool};
  PoolAllocator scratch{scratch_pool};
  et::MemoryManager memory{&structures, &planned, &scratch};
  et::Result<et::Method> method;
};

namespace et_cm33::engine {

static executorch::aten::TensorImpl* tensor_at(const et::Method& method, Side side, size_t index) {
  const bool is_input = side == Side::kInputs;
  const size_t count = is_input ? method.inputs_size() : method.outputs_size();
  for (size_t position = 0; position < count; ++position) {
    const et::EValue& value = is_input ? method.get_input(position) : method.get_output(position);
    if (value.isTensor() && index-- == 0) return value.toTensor().unsafeGetTensorImpl();
  }
  return nullptr;
}

bool has_operator(const char* name) {
  for (const et::Kernel& kernel : et::get_registered_kernels()) {
    if (std::strcmp(kernel.name_, name) == 0) return true;
  }
  return false;
}

bool has_delegate(const char* id) { return et::get_backend_class(id) != nullptr; }

Method& load(const et_cm33_model_t& model, const char* name, Pool& planned, Pool& unplanned) {
  et::runtime_init();
  Method& loaded = *new (allocate<Method>()) Method(model, name, planned);
  for (const Side side : {Side::kInputs, Side::kOutputs}) {
    for (size_t index = 0; auto* tensor = tensor_at(*loaded.method, side, index); ++index) {
      if (tensor->data() != nullptr) continue;
      tensor->set_data(unplanned.allocate(tensor->nbytes(), kBufferAlignment));
    }
  }
  return loaded;
}

bool find_tensor(const Method& loaded, Side side, size_t index, et_cm33_tensor_t& tensor) {
  const auto* found = tensor_at(*loaded.method, side, index);
  if (found == nullptr) return false;
  tensor = {found->mutable_data(), found->nbytes(), static_cast<uint8_t>(found->scalar_type())};
  return true;
}

void start(Method& loaded) { step_state(*loaded.method) = {}; }

int32_t next_instruction(Method& loaded) {
  const auto& state = step_state(*loaded.method);
  if (state.chain_idx == chain_count(*loaded.method)) return kNoInstruction;
  return static_cast<int32_t>(state.instr_idx);
}

Status step(Method& loaded) { return static_cast<Status>(loaded.method->step()); }

void reset_state(Method& loaded) {
  clear(loaded.buffers);
  loaded.loader.repeat_copies();
}

}  // namespace et_cm33::engine
