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

/* Returns the length of `codes` for a code that is not in it. */
static inline Py_ssize_t place_of(PyObject *code) {
    Py_ssize_t number = 0, known = PyList_GET_SIZE(codes);
    while (number < known && PyList_GET_ITEM(codes, number) != code) number++;
    return number;
}

static PyObject *dispatch(PyThreadState *thread, struct _PyInterpreterFrame *frame, int raising) {
    PyObject *code = PyUnstable_InterpreterFrame_GetCode(frame);
    Py_ssize_t number = place_of(code);
    if (number == PyList_GET_SIZE(codes) && number < SHARED) PyList_Append(codes, code);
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

/* Counting by line. In one round, each function of `codes` is counted only while its one chosen line
   runs. Those functions have their python_N, so a single dump holds that line of them all. Any other
   function is counted with the line that calls it. */
static PyThreadState *traced;
static const int *chosen;
static Py_ssize_t running; /* the place in `codes` of the innermost frame, if it has one */
static int is_counting;
static void (*toggle_counting)(void);

static void set_counting(int is_wanted) {
    if (is_wanted != is_counting) toggle_counting();
    is_counting = is_wanted;
}

static int is_listed(void) { return running < PyList_GET_SIZE(codes); }

static PyObject *dispatch_by_line(PyThreadState *thread, struct _PyInterpreterFrame *frame, int raising) {
    if (thread != traced) return _PyEval_EvalFrameDefault(thread, frame, raising);
    int was_counting = is_counting;
    set_counting(0);
    Py_ssize_t caller = running;
    PyObject *code = PyUnstable_InterpreterFrame_GetCode(frame);
    running = place_of(code);
    Py_DECREF(code);
    set_counting(was_counting && !is_listed());
    PyObject *result = (is_listed() ? runners[running] : _PyEval_EvalFrameDefault)(thread, frame, raising);
    running = caller;
    set_counting(was_counting);
    return result;
}

/* Runs once for each event of the tracing, so its own instructions tell how many were counted. */
__attribute__((noinline)) void traced_event(void) { __asm__ volatile(""); }

static int on_event(PyObject *unused, PyFrameObject *frame, int what, PyObject *value) {
    (void)unused, (void)value;
    int goes_on = is_counting;
    set_counting(0);
    if (is_listed() && what == PyTrace_LINE) goes_on = PyFrame_GetLineNumber(frame) == chosen[running];
    if (is_listed() && what == PyTrace_RETURN) goes_on = 0;
    set_counting(goes_on);
    traced_event();
    return 0;
}

/* `table` has a row for each round: its number of calls, and a line or 0 for each code of the list.
   The first round leaves no dump: Python prepares each function for tracing when it first runs.
   `toggle` and `dump` are counter.c's. */
PyObject *count_lines(PyObject *body, PyObject *list, const int *table, int rounds, void (*toggle)(void),
                      void (*dump)(void)) {
    codes = list, traced = PyThreadState_Get(), toggle_counting = toggle;
    running = PyList_GET_SIZE(codes);
    _PyInterpreterState_SetEvalFrameFunc(PyInterpreterState_Get(), dispatch_by_line);
    PyEval_SetTrace(on_event, NULL);
    PyObject *result = Py_NewRef(Py_None);
    for (int round = 0; result && round < rounds; round++) {
        const int *row = table + round * (1 + PyList_GET_SIZE(codes));
        chosen = row + 1;
        for (int call = 0; result && call < row[0]; call++) Py_SETREF(result, PyObject_CallNoArgs(body));
        if (round) dump();
    }
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    PyEval_SetTrace(NULL, NULL);
    name_frames(Py_None);
    PyErr_Restore(type, error, traceback);
    return result;
}
