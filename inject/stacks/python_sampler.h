// Samples the stacks of a Python program's threads during the captured steps, or once for the watchdog. It takes the
// GIL like any other thread, and so needs no privilege, no signal and no knowledge of the interpreter's memory.
#pragma once

#include <pthread.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "inject/capture/probe_log.h"
#include "inject/stacks/python_api.h"
#include "schema/probes.h"

namespace tracegraph::inject {

struct ThreadSample {
  uint32_t tid = 0;
  uint64_t stack = 0;
  schema::ThreadState state{};
};

class PythonSampler {
 public:
  // In a rehearsal stacks are read and not kept, so that what is slow only the first time is done in an untimed step.
  enum class Task : uint8_t { kRehearse, kSample, kStop };

  PythonSampler(ProbeLog& probes, std::function<Task()> task) : probes_(probes), task_(std::move(task)) {}

  // Call these without any of the library's locks.

  // Makes sampling possible, if this Python allows it. Unless it `may_run_python` on this thread, that happens when the
  // main thread next runs Python.
  void Prepare(bool may_run_python);
  // Prepares, and samples until the task is kStop. Does nothing if it is sampling already.
  void Start(bool may_run_python);
  // Waits for the GIL, and calls `use` while it has it, unless the sampler is not prepared. Only the state of the
  // thread `tid` is read.
  void SampleOnce(uint32_t tid, const std::function<void(std::vector<ThreadSample>)>& use);

  bool may_sample() const { return preparing_; }
  // The interpreter is about to end, or cannot be sampled.
  bool closing() const { return closing_; }

 private:
  struct Watched {
    uint32_t tid = 0;
    schema::ThreadState state{};  // Just before this sample.
    uint64_t stack = 0;
    schema::ThreadState sent_state{};
    uint64_t sent_stack = 0;
  };

  // The methods in this group need the GIL.
  void Register();
  std::map<pthread_t, uint64_t> CurrentStacks();
  bool HasJustCollected();
  void ReadStacks();
  uint64_t StackOf(PyObject* frame);
  std::string TextOf(PyObject* code, const char* attribute) const;
  void ShortenSwitches(bool shorten);
  void LeaveInterpreter();
  static PyObject* OnExit(PyObject* self, PyObject* arguments);
  static PyObject* OnFork(PyObject* self, PyObject* arguments);
  static PyObject* OnCollection(PyObject* self, PyObject* arguments);

  const PythonApi& api() const { return *python_; }
  void StartIfWanted();
  void Run();
  // Returns how long that held the program up, or nothing once the interpreter is about to end.
  std::optional<int64_t> WithGil(const std::function<void()>& body);
  // Sends the stacks that have changed.
  void Send(int64_t since);
  // Sends when the stacks were read, changed or not. `previous` is the reading before, and `asked` the call for the
  // GIL.
  void SendSampling(int64_t previous, int64_t asked);

  static inline PythonSampler* instance = nullptr;  // For the callbacks. Guarded by the GIL.

  ProbeLog& probes_;
  const std::function<Task()> task_;
  std::atomic<bool> preparing_{false};
  std::atomic<bool> prepared_{false};
  std::atomic<bool> wanted_{false};
  std::atomic<bool> started_{false};
  std::unique_ptr<const PythonApi> python_;
  // Python kills a thread that asks for the GIL while it is finalising, so its exit waits while this is above 0.
  std::atomic<int> in_python_{0};
  std::atomic<bool> closing_{false};
  pid_t pid_ = 0;

  // Guarded by the GIL.
  std::map<std::tuple<uint64_t, PyObject*, int>, uint64_t> frames_;  // Each key holds a reference to its code.
  PyObject* gc_callbacks_ = nullptr;
  PyObject* gc_stats_ = nullptr;
  PyObject* gc_counts_ = nullptr;
  PyObject* on_collection_ = nullptr;
  double own_switch_interval_ = 0;  // The program's, while ours is in force.
  pthread_t collector_{};
  int64_t collecting_since_ = 0;
  int64_t collected_ns_ = 0;
  int64_t last_read_ = 0;
  double full_collections_ = 0;

  std::map<pthread_t, Watched> threads_;  // Used by the sampler's two threads in turn.
};

}  // namespace tracegraph::inject
