#include "inject/stacks/python_sampler.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>
#include <ranges>
#include <semaphore>
#include <thread>
#include <utility>
#include <vector>

#include "inject/capture/clock.h"
#include "inject/capture/descriptors.h"
#include "inject/capture/guard.h"
#include "inject/capture/timeouts.h"
#include "inject/capture/worker.h"
#include "inject/stacks/stack_probes.h"
#include "inject/stacks/thread_state.h"

namespace tracegraph::inject {
namespace {

// The pause after a sample is this many times what the sample held the program up, which includes handing the GIL over
// and back.
constexpr int64_t kPausePerCost = 70;
constexpr int64_t kHandOverNs = 160'000;
constexpr int64_t kFreeGilNs = 50'000;           // Taking the GIL is quicker than this only if no thread had it.
constexpr int64_t kLongestPauseNs = 50'000'000;  // A sample may take long because the sampler was preempted.
// A thread that wants the GIL asks for it only after the switch interval, 5 ms by default. Samples would then pile up
// in the calls that release it of their own accord.
constexpr double kShortSwitchInterval = 100e-6;
constexpr int64_t kLongGilWaitNs = 10'000'000;  // Twice the default switch interval.
constexpr size_t kDeepestPythonStack = 512;

}  // namespace

void PythonSampler::Prepare(bool may_run_python) {
  if (preparing_.exchange(true)) return;
  python_ = std::make_unique<PythonApi>();
  const PythonApi& python = api();
  const auto later = [](void* self) {
    Guarded([self] { static_cast<PythonSampler*>(self)->Register(); });
    return 0;
  };
  if (python.CanSample() && may_run_python && python.holds_gil() != 0 && python.error() == nullptr) {
    Register();
  } else if (!python.CanSample() || python.add_pending_call(later, this) != 0) {
    preparing_ = false;  // The interpreter may not have started yet.
  }
}

void PythonSampler::Start(bool may_run_python) {
  wanted_ = true;
  Prepare(may_run_python);
  StartIfWanted();
}

void PythonSampler::StartIfWanted() {
  if (!prepared_ || closing_ || !wanted_.exchange(false) || started_.exchange(true)) return;
  if (!StartThread([this] { Run(); })) started_ = false;
}

void PythonSampler::Register() {
  const PythonApi& python = api();
  const auto member = [&python](const char* module, const char* name) {
    PyObject* imported = python.error() == nullptr ? python.import(module) : nullptr;
    PyObject* found = imported != nullptr ? python.attribute(imported, name) : nullptr;
    python.decref(imported);
    return found;
  };
  static PyMethodDef on_exit{"tracegraph_exit", OnExit};
  static PyMethodDef on_fork{"tracegraph_fork", OnFork};
  static PyMethodDef on_collection{"tracegraph_collection", OnCollection};
  instance = this;
  pid_ = getpid();
  PyObject* at_exit = member("atexit", "register");
  PyObject* at_fork = member("posix", "register_at_fork");
  gc_callbacks_ = member("gc", "callbacks");
  gc_stats_ = member("gc", "get_stats");
  gc_counts_ = member("gc", "get_count");
  if (python.error() == nullptr) {
    on_collection_ = python.new_function(&on_collection, nullptr, nullptr);
    python.call(at_fork, python.build("()"),
                python.build("{sN}", "after_in_child", python.new_function(&on_fork, nullptr, nullptr)));
  }
  if (python.error() == nullptr) python.call_function(at_exit, "N", python.new_function(&on_exit, nullptr, nullptr));
  closing_ = python.error() != nullptr;
  python.clear_error();
  prepared_ = true;
  StartIfWanted();
}

PyObject* PythonSampler::OnExit(PyObject* /*self*/, PyObject* /*arguments*/) {
  PythonSampler& sampler = *instance;
  sampler.closing_ = true;
  if (sampler.pid_ == getpid()) {
    void* thread = sampler.api().save_thread();
    for (const Deadline deadline = In(kVendorPatience); sampler.in_python_ > 0 && !Passed(deadline);)
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    sampler.api().restore_thread(thread);
  }
  sampler.LeaveInterpreter();
  return sampler.api().build("");
}

PyObject* PythonSampler::OnFork(PyObject* /*self*/, PyObject* /*arguments*/) {
  instance->LeaveInterpreter();
  return instance->api().build("");
}

PyObject* PythonSampler::OnCollection(PyObject* /*self*/, PyObject* arguments) {
  PythonSampler& sampler = *instance;
  const PythonApi& python = sampler.api();
  PyObject* phase = python.tuple_item(arguments, 0);
  const char* text = phase != nullptr ? python.as_text(phase) : nullptr;
  if (text == nullptr) return nullptr;
  const int64_t now = Clock::Now();
  const int64_t since = std::exchange(sampler.collecting_since_, std::string_view(text) == "start" ? now : 0);
  if (since != 0) sampler.collected_ns_ += now - since;
  sampler.collector_ = pthread_self();
  return python.build("");
}

void PythonSampler::LeaveInterpreter() {
  ShortenSwitches(false);
  api().decref(api().call_method(gc_callbacks_, "remove", "O", on_collection_));
  api().clear_error();
}

void PythonSampler::ShortenSwitches(bool shorten) {
  if (shorten == (own_switch_interval_ > 0)) return;
  const PythonApi& python = api();
  PyObject* got = python.call_function(python.of_sys("getswitchinterval"), nullptr);
  const double current = got != nullptr ? python.as_double(got) : 0;
  python.decref(got);
  // The program may have set another meanwhile. Python keeps whole microseconds, rounded down.
  const double restored = std::abs(current - kShortSwitchInterval) < 2e-6 ? own_switch_interval_ + 1e-7 : 0;
  own_switch_interval_ = shorten ? current : 0;
  if (const double wanted = shorten ? kShortSwitchInterval : restored; wanted > 0 && python.error() == nullptr)
    python.decref(python.call_function(python.of_sys("setswitchinterval"), "d", wanted));
  python.clear_error();
}

std::string PythonSampler::TextOf(PyObject* code, const char* attribute) const {
  PyObject* value = api().attribute(code, attribute);
  const char* text = value != nullptr ? api().as_text(value) : nullptr;
  std::string copy = text != nullptr ? text : "";
  api().decref(value);
  api().clear_error();
  return copy;
}

uint64_t PythonSampler::StackOf(PyObject* frame) {
  const PythonApi& python = api();
  // The running frames keep themselves and their code alive.
  std::vector<std::pair<PyObject*, int>> lines;
  // Python gives the GIL up as it enters a function, which has then done nothing yet.
  PyObject* instruction = python.attribute(frame, "f_lasti");
  if (instruction != nullptr && python.as_double(instruction) <= 0) python.decref(frame = python.frame_back(frame));
  python.decref(instruction);
  for (; frame != nullptr && lines.size() < kDeepestPythonStack; python.decref(frame = python.frame_back(frame))) {
    lines.emplace_back(python.frame_code(frame), std::max(python.frame_line(frame), 0));
    python.decref(lines.back().first);
  }
  uint64_t stack = 0;
  for (const auto& [code, line] : std::views::reverse(lines)) {
    const auto [known, added] = frames_.try_emplace({stack, code, line});
    if (added) {
      python.incref(code);
      known->second = NewStackId();
      ProbeText(schema::ProbeKind::kStack)
          .Put("id", known->second)
          .Put("caller", stack)
          .Put("file", TextOf(code, "co_filename"))
          .Put("line", static_cast<uint64_t>(line))
          .Put("function", TextOf(code, "co_name"))
          .SendTo(probes_);
    }
    stack = known->second;
  }
  return stack;
}

std::map<pthread_t, uint64_t> PythonSampler::CurrentStacks() {
  const PythonApi& python = api();
  std::map<pthread_t, uint64_t> stacks;
  if (PyObject* all = python.call_function(python.of_sys("_current_frames"), nullptr)) {
    PyObject* id = nullptr;
    PyObject* frame = nullptr;
    for (ssize_t at = 0; python.next_item(all, &at, &id, &frame) != 0;) stacks[python.as_unsigned(id)] = StackOf(frame);
    python.decref(all);
  }
  python.clear_error();
  return stacks;
}

// Whether a full collection has ended since the last call, and no younger one has followed it.
bool PythonSampler::HasJustCollected() {
  const PythonApi& python = api();
  const auto item = [&python](PyObject* owned, const char* format, auto key) {
    PyObject* found = owned != nullptr ? python.call_method(owned, "__getitem__", format, key) : nullptr;
    python.decref(owned);
    return found;
  };
  const auto number = [&python](PyObject* owned) {
    const double value = owned != nullptr ? python.as_double(owned) : -1;
    python.decref(owned);
    python.clear_error();
    return value;
  };
  const double full = number(item(item(python.call_function(gc_stats_, nullptr), "i", 2), "s", "collections"));
  const double younger = number(item(python.call_function(gc_counts_, nullptr), "i", 2));
  return std::exchange(full_collections_, full) != full && younger == 0;
}

void PythonSampler::SampleOnce(uint32_t tid, const std::function<void(std::vector<ThreadSample>)>& use) {
  if (!prepared_) return;
  schema::ThreadState state{};
  WithOwnDescriptors([&] { state = StateOfThread(tid); });
  const int64_t asked = Clock::Now();
  WithGil([&] {
    // A collection holds the GIL, so it is seen only afterwards, on whichever line happened to allocate.
    const bool waited = Clock::Now() - asked > kLongGilWaitNs;
    if (HasJustCollected() && waited) state = schema::ThreadState::kGc;
    std::vector<ThreadSample> threads;
    for (const auto& [id, stack] : CurrentStacks())
      threads.push_back({TidOf(id), stack, TidOf(id) == tid ? state : schema::ThreadState::kUnknown});
    use(std::move(threads));
  });
}

void PythonSampler::ReadStacks() {
  using schema::ThreadState;
  std::map<pthread_t, uint64_t> stacks = CurrentStacks();
  for (const auto& [id, stack] : stacks) threads_[id].tid = TidOf(id);
  const int64_t now = Clock::Now();
  int busy = 0;
  for (auto& [id, thread] : threads_) {
    const uint64_t before = std::exchange(thread.stack, stacks[id]);
    busy +=
        thread.stack != 0 && (thread.state == ThreadState::kRunning || (before != 0 && thread.stack != before)) ? 1 : 0;
    if (id == collector_ && 2 * collected_ns_ > now - last_read_) thread.state = ThreadState::kGc;
  }
  collected_ns_ = 0;
  last_read_ = now;
  // Among several busy threads, a short interval would change how they take turns.
  ShortenSwitches(busy <= 1);
}

std::optional<int64_t> PythonSampler::WithGil(const std::function<void()>& body) {
  ++in_python_;
  std::optional<int64_t> held;
  if (!closing_) {
    const int64_t asked = Clock::Now();
    const int state = api().take_gil();
    const int64_t start = Clock::Now();
    if (!closing_) {
      // A collection would run the program's finalisers on this thread.
      const bool collects = api().disable_gc() != 0;
      Guarded(body);
      if (collects) api().enable_gc();
    }
    held = Clock::Now() - start + (start - asked > kFreeGilNs ? kHandOverNs : 0);
    api().release_gil(state);
  }
  --in_python_;
  return held;
}

void PythonSampler::Send(int64_t since) {
  for (auto& [id, thread] : threads_) {
    if (thread.stack == thread.sent_stack && (thread.stack == 0 || thread.state == thread.sent_state)) continue;
    thread.sent_stack = thread.stack;
    thread.sent_state = thread.state;
    ProbeText(schema::ProbeKind::kSample)
        .Put("tid", thread.tid)
        .Put("stack", thread.stack)
        .Put("state", schema::NameOf(thread.state))
        .Put("age_ns", static_cast<uint64_t>(std::max<int64_t>(Clock::Now() - since, 0)))
        .SendTo(probes_);
  }
  std::erase_if(threads_, [](const auto& entry) { return entry.second.stack == 0; });
}

void PythonSampler::SendSampling(int64_t previous, int64_t asked) {
  const auto length = [](int64_t from, int64_t to) { return static_cast<uint64_t>(std::max<int64_t>(to - from, 0)); };
  ProbeText(schema::ProbeKind::kSampling)
      .Put("pause_ns", length(previous, asked))
      .Put("wait_ns", length(asked, last_read_))
      .Put("age_ns", length(last_read_, Clock::Now()))
      .SendTo(probes_);
}

// The threads' states are read before the GIL is asked for, which would make a running thread wait. That needs a thread
// with descriptors of its own, and Python must not run on such a one.
void PythonSampler::Run() {
  struct Turns {
    std::binary_semaphore asked{0};
    std::binary_semaphore answered{0};
    bool over = false;
  };
  const auto turns = std::make_shared<Turns>();
  const bool reads_states = StartThread([this, turns] {
    WithOwnDescriptors([&] {
      for (turns->asked.acquire(); !turns->over; turns->asked.acquire()) {
        for (auto& [id, thread] : threads_) thread.state = StateOfThread(thread.tid);
        turns->answered.release();
      }
    });
  });
  int64_t last = Clock::Now();
  WithGil([this] {
    api().decref(api().call_method(gc_callbacks_, "append", "O", on_collection_));
    api().clear_error();
    ReadStacks();  // Finds the threads, so that the first sample has their states.
  });
  for (Task task = task_(); task != Task::kStop; task = task_()) {
    // A sample stands for half of the pause before it, and for all of the wait for the GIL: a call that holds the GIL
    // is seen only once it has returned.
    const int64_t since = std::midpoint(last, Clock::Now());
    if (reads_states) {
      turns->asked.release();
      turns->answered.acquire();
    }
    const int64_t asked = Clock::Now();
    const std::optional<int64_t> held = WithGil([this] { ReadStacks(); });
    if (!held) break;
    if (task == Task::kSample || task_() != Task::kRehearse) {
      Send(since);
      SendSampling(last, asked);
    }
    last = last_read_;
    const int64_t pause = task == Task::kSample ? kPausePerCost * *held : 0;
    std::this_thread::sleep_for(std::chrono::nanoseconds(std::clamp(pause, schema::kSamplePeriodNs, kLongestPauseNs)));
  }
  turns->over = true;
  turns->asked.release();
  for (auto& [id, thread] : threads_) thread.stack = 0;
  Send(std::midpoint(last, Clock::Now()));
  WithGil([this] { LeaveInterpreter(); });
  started_ = false;
  if (task_() != Task::kStop) Start(/*may_run_python=*/false);  // The next capture has begun meanwhile.
}

}  // namespace tracegraph::inject
