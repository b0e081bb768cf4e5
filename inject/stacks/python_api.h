// The few functions of CPython that the sampler calls, looked up in the process. No structure's layout is assumed,
// except for PyMethodDef, which is part of the stable ABI.
#pragma once

#include <dlfcn.h>
#include <sys/types.h>

#include <type_traits>

namespace tracegraph::inject {

struct PyObject;

struct PyMethodDef {
  const char* name;
  PyObject* (*function)(PyObject* self, PyObject* arguments);
  int flags = 1;  // METH_VARARGS
  const char* doc = nullptr;
};

// The native stacks of such a program are only the interpreter's.
inline bool HasPython() { return dlsym(RTLD_DEFAULT, "Py_IsInitialized") != nullptr; }

class PythonApi {
 public:
  // The sampler needs 3.10, and a GIL to hold the other threads still. Only a build without one has the shared counts.
  bool CanSample() const {
    return complete_ && is_initialized() != 0 && dlsym(RTLD_DEFAULT, "_Py_DecRefShared") == nullptr;
  }

 private:
  template <typename Function>
  Function* Find(const char* name) {
    void* found = dlsym(RTLD_DEFAULT, name);
    complete_ = complete_ && found != nullptr;
    return reinterpret_cast<Function*>(found);
  }

  bool complete_ = true;

 public:
#define TG_PYTHON(member, name, ...) std::add_pointer_t<__VA_ARGS__> member = Find<__VA_ARGS__>(#name)
  TG_PYTHON(is_initialized, Py_IsInitialized, int());
  TG_PYTHON(add_pending_call, Py_AddPendingCall, int(int (*)(void*), void*));
  TG_PYTHON(holds_gil, PyGILState_Check, int());
  TG_PYTHON(take_gil, PyGILState_Ensure, int());
  TG_PYTHON(release_gil, PyGILState_Release, void(int));
  TG_PYTHON(save_thread, PyEval_SaveThread, void*());
  TG_PYTHON(restore_thread, PyEval_RestoreThread, void(void*));
  TG_PYTHON(disable_gc, PyGC_Disable, int());
  TG_PYTHON(enable_gc, PyGC_Enable, int());
  TG_PYTHON(error, PyErr_Occurred, PyObject*());
  TG_PYTHON(clear_error, PyErr_Clear, void());
  TG_PYTHON(incref, Py_IncRef, void(PyObject*));
  TG_PYTHON(decref, Py_DecRef, void(PyObject*));
  TG_PYTHON(import, PyImport_ImportModule, PyObject*(const char*));
  TG_PYTHON(of_sys, PySys_GetObject, PyObject*(const char*));
  TG_PYTHON(attribute, PyObject_GetAttrString, PyObject*(PyObject*, const char*));
  TG_PYTHON(call, PyObject_Call, PyObject*(PyObject*, PyObject*, PyObject*));
  TG_PYTHON(call_function, PyObject_CallFunction, PyObject*(PyObject*, const char*, ...));
  TG_PYTHON(call_method, PyObject_CallMethod, PyObject*(PyObject*, const char*, const char*, ...));
  TG_PYTHON(build, Py_BuildValue, PyObject*(const char*, ...));
  TG_PYTHON(new_function, PyCFunction_NewEx, PyObject*(PyMethodDef*, PyObject*, PyObject*));
  TG_PYTHON(tuple_item, PyTuple_GetItem, PyObject*(PyObject*, ssize_t));
  TG_PYTHON(next_item, PyDict_Next, int(PyObject*, ssize_t*, PyObject**, PyObject**));
  TG_PYTHON(as_unsigned, PyLong_AsUnsignedLong, unsigned long(PyObject*));  // NOLINT(google-runtime-int)
  TG_PYTHON(as_double, PyFloat_AsDouble, double(PyObject*));
  TG_PYTHON(as_text, PyUnicode_AsUTF8, const char*(PyObject*));
  TG_PYTHON(frame_back, PyFrame_GetBack, PyObject*(PyObject*));
  TG_PYTHON(frame_code, PyFrame_GetCode, PyObject*(PyObject*));
  TG_PYTHON(frame_line, PyFrame_GetLineNumber, int(PyObject*));
#undef TG_PYTHON
};

}  // namespace tracegraph::inject
