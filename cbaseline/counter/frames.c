/* Gives each Python function a C function of its own to run in, so that Callgrind, which sees only
   C, tells them apart. It needs no symbols in the interpreter. */
#include <Python.h>

#if PY_VERSION_HEX < 0x030C0000
#include <internal/pycore_frame.h>
#define PyUnstable_InterpreterFrame_GetCode(frame) Py_NewRef((frame)->f_code)
#endif

/* The volatile keeps the compiler from merging these, and from making the call a jump. */
#define DEFINE(n)                                                                                 \
    PyObject *python_##n(PyThreadState *thread, struct _PyInterpreterFrame *frame, int raising) { \
        PyObject *volatile result = _PyEval_EvalFrameDefault(thread, frame, raising);             \
        return (volatile int){1##n} ? result : NULL;                                              \
    }
#define LIST(n) python_##n,
#define TEN(DO, n) \
    DO(n##0) DO(n##1) DO(n##2) DO(n##3) DO(n##4) DO(n##5) DO(n##6) DO(n##7) DO(n##8) DO(n##9)
#define HUNDRED(DO, n)                                                    \
    TEN(DO, n##0) TEN(DO, n##1) TEN(DO, n##2) TEN(DO, n##3) TEN(DO, n##4) \
    TEN(DO, n##5) TEN(DO, n##6) TEN(DO, n##7) TEN(DO, n##8) TEN(DO, n##9)
#define ALL(DO) HUNDRED(DO, 0) HUNDRED(DO, 1) HUNDRED(DO, 2) HUNDRED(DO, 3)

ALL(DEFINE)
static const _PyFrameEvalFunction runners[] = {ALL(LIST)};
enum { SHARED = sizeof runners / sizeof *runners - 1 }; /* by the functions that come too late */

static PyObject *codes;

static PyObject *dispatch(PyThreadState *thread, struct _PyInterpreterFrame *frame, int raising) {
    PyObject *code = PyUnstable_InterpreterFrame_GetCode(frame);
    Py_ssize_t number = 0, known = PyList_GET_SIZE(codes);
    while (number < known && PyList_GET_ITEM(codes, number) != code) number++;
    if (number == known && number < SHARED) PyList_Append(codes, code);
    Py_DECREF(code);
    return runners[number](thread, frame, raising);
}

/* From now on, the code at place N of this list runs in python_N. None ends that. */
void name_frames(PyObject *list) {
    codes = list;
    _PyInterpreterState_SetEvalFrameFunc(PyInterpreterState_Get(),
                                         list == Py_None ? _PyEval_EvalFrameDefault : dispatch);
}

/* Many counts can share one dump if each runs in a part_N of its own. `toggle` is counter.c's. */
#define DEFINE_PART(n)                                             \
    PyObject *part_##n(PyObject *function, void (*toggle)(void)) { \
        toggle();                                                  \
        PyObject *result = PyObject_CallNoArgs(function);          \
        toggle();                                                  \
        return (volatile int){1##n} ? result : NULL;               \
    }
#define LIST_PART(n) part_##n,
ALL(DEFINE_PART)

/* Callgrind loses track of a function that libffi calls directly. */
PyObject *run_in_part(int number, PyObject *function, void (*toggle)(void)) {
    static PyObject *(*const parts[])(PyObject *, void (*)(void)) = {ALL(LIST_PART)};
    PyObject *volatile result = parts[number](function, toggle);
    return result;
}

/* Python's tracing, with a count from each event to the next. `begin` and `end` are counter.c's. */
enum { MOST_EVENTS = 500 };
static PyObject *events;
static void (*begin)(void), (*end)(void);

static int on_event(PyObject *unused, PyFrameObject *frame, int what, PyObject *value) {
    (void)unused, (void)value;
    const char *name = what == PyTrace_CALL ? "call" : what == PyTrace_LINE ? "line" : "return";
    if (what != PyTrace_CALL && what != PyTrace_LINE && what != PyTrace_RETURN) return 0;
    if (!events || PyList_GET_SIZE(events) == MOST_EVENTS) return 0;
    end();
    PyObject *event = Py_BuildValue("sNi", name, PyFrame_GetCode(frame), PyFrame_GetLineNumber(frame));
    int status = event ? PyList_Append(events, event) : -1;
    Py_XDECREF(event);
    begin();
    return status;
}

/* Python prepares each function for tracing when it first runs, so the first call is left out. */
PyObject *trace_lines(PyObject *body, PyObject *list, void (*starts)(void), void (*ends)(void)) {
    begin = starts, end = ends;
    PyEval_SetTrace(on_event, NULL);
    PyObject *result = PyObject_CallNoArgs(body);
    if (result) {
        Py_DECREF(result);
        events = list;
        begin();
        result = PyObject_CallNoArgs(body);
        end();
        events = NULL;
    }
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    PyEval_SetTrace(NULL, NULL);
    PyErr_Restore(type, error, traceback);
    return result;
}
