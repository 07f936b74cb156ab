#include <executorch/runtime/backend/interface.h>
#include <executorch/runtime/executor/method.h>
#include <executorch/runtime/executor/program.h>
#include <executorch/runtime/kernel/operator_registry.h>
#include <executorch/runtime/platform/runtime.h>

#include <cstring>
#include <new>
#include <utility>

#include "model/engine.h"

namespace et_cm33::engine {
namespace {

namespace et = executorch::runtime;

constexpr size_t kBufferAlignment = 16;

class PoolAllocator final : public et::MemoryAllocator {
 public:
  explicit PoolAllocator(Pool& pool) : MemoryAllocator(pool.size(), pool.start()), pool_(pool) {}
  void* allocate(size_t bytes, size_t alignment) override {
    return pool_.allocate(bytes, alignment);
  }
  void reset() override { pool_.reset(); }

 private:
  Pool& pool_;
};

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
    std::memcpy(target, data_ + offset, bytes);
    return et::Error::Ok;
  }

  et::Result<size_t> size() const override { return bytes_; }

 private:
  bool holds(size_t offset, size_t bytes) const {
    return offset <= bytes_ && bytes <= bytes_ - offset;
  }

  const uint8_t* data_;
  size_t bytes_;
};

// These live in the method pool until the core stops, so no destructor is linked for them.
et::Program* program;
et::Method* method;
et::EValue* inputs;
size_t tensor_inputs;

template <typename T>
T* allocate(size_t count = 1) {
  return static_cast<T*>(method_pool.allocate(count * sizeof(T), alignof(T)));
}

template <typename T, typename... Arguments>
T* create(Arguments&&... arguments) {
  return new (allocate<T>()) T(std::forward<Arguments>(arguments)...);
}

Status status_of(et::Error error) { return static_cast<Status>(error); }

Tensor view(const et::EValue& value) {
  const auto& tensor = value.toTensor();
  return {static_cast<Dtype>(tensor.scalar_type()),
          static_cast<uint8_t*>(tensor.mutable_data_ptr()), tensor.nbytes()};
}

void give_memory(const et::EValue& value, Pool& pool) {
  if (!value.isTensor() || view(value).data != nullptr) return;
  value.toTensor().unsafeGetTensorImpl()->set_data(
      pool.allocate(view(value).bytes, kBufferAlignment));
}

const et::EValue* tensor_output(size_t index) {
  for (size_t position = 0; position < method->outputs_size(); ++position) {
    const et::EValue& value = method->get_output(position);
    if (value.isTensor() && index-- == 0) return &value;
  }
  return nullptr;
}

et::HierarchicalAllocator* plan_memory(const et::MethodMeta& meta, Pool& pool) {
  const size_t count = meta.num_memory_planned_buffers();
  auto* buffers = allocate<et::Span<uint8_t>>(count);
  for (size_t index = 0; index < count; ++index) {
    const auto bytes = static_cast<size_t>(meta.memory_planned_buffer_size(index).get());
    buffers[index] = {static_cast<uint8_t*>(pool.allocate(bytes, kBufferAlignment)), bytes};
    // A method's state, such as a recurrent layer's, starts from whatever is here.
    std::memset(buffers[index].data(), 0, bytes);
  }
  return create<et::HierarchicalAllocator>(et::Span<et::Span<uint8_t>>(buffers, count));
}

}  // namespace

bool has_operator(const char* name) {
  for (const et::Kernel& kernel : et::get_registered_kernels()) {
    if (std::strcmp(kernel.name_, name) == 0) return true;
  }
  return false;
}

bool has_delegate(const char* id) { return et::get_backend_class(id) != nullptr; }

Status load_program(const uint8_t* model, size_t bytes) {
  et::runtime_init();
  auto* loaded = allocate<et::Result<et::Program>>();
  new (loaded) auto(et::Program::load(create<ModelLoader>(model, bytes)));
  if (loaded->ok()) program = &loaded->get();
  return status_of(loaded->error());
}

Status load_method(const char* name, Pool& planned, Pool& unplanned) {
  const auto meta = program->method_meta(name);
  if (!meta.ok()) return status_of(meta.error());
  auto* memory =
      create<et::MemoryManager>(create<PoolAllocator>(method_pool), plan_memory(*meta, planned),
                                create<PoolAllocator>(scratch_pool));
  auto* loaded = allocate<et::Result<et::Method>>();
  new (loaded) auto(program->load_method(name, memory));
  if (!loaded->ok()) return status_of(loaded->error());
  method = &loaded->get();

  // Inputs are written in place. set_input would need a copy of each, and links soft doubles.
  const size_t count = method->inputs_size();
  inputs = allocate<et::EValue>(count);
  for (size_t index = 0; index < count; ++index) new (&inputs[index]) et::EValue();
  if (const Status status = status_of(method->get_inputs(inputs, count))) return status;
  for (size_t index = 0; index < count; ++index) {
    give_memory(inputs[index], unplanned);
    if (inputs[index].isTensor()) inputs[tensor_inputs++] = inputs[index];
  }
  for (size_t index = 0; index < method->outputs_size(); ++index) {
    give_memory(method->get_output(index), unplanned);
  }
  return 0;
}

size_t input_count() { return tensor_inputs; }

Tensor input(size_t index) { return view(inputs[index]); }

Status execute() { return status_of(method->execute()); }

size_t output_count() {
  size_t count = 0;
  while (tensor_output(count) != nullptr) ++count;
  return count;
}

Tensor output(size_t index) { return view(*tensor_output(index)); }

}  // namespace et_cm33::engine
