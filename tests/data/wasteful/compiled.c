/* Each function wastes in one way. The comment on a line is the kind that it must be ranked as. */
#include <Python.h>
#include <dlfcn.h>

static int (*get_current)(void **), (*synchronize)(void);

static PyObject *imports(PyObject *module, PyObject *unused) {
    PyObject *volatile found = PyImport_ImportModule("os"); /* import */
    return found;
}

static PyObject *catches(PyObject *module, PyObject *unused) {
    PyErr_Format(PyExc_KeyError, "no %d", 1); /* exception */
    PyErr_Clear();
    Py_RETURN_NONE;
}

static PyObject *looks_up(PyObject *module, PyObject *unused) {
    void *context;
    PyThreadState *state = PyEval_SaveThread(); /* gil */
    get_current(&context);
    PyEval_RestoreThread(state); /* gil */
    Py_RETURN_NONE;
}

static PyObject *waits(PyObject *module, PyObject *unused) {
    PyThreadState *waiting = PyEval_SaveThread(); /* other */
    synchronize();
    PyEval_RestoreThread(waiting); /* other */
    Py_RETURN_NONE;
}

static PyObject *calls(PyObject *module, PyObject *function) {
    PyObject *volatile result = PyObject_CallNoArgs(function);
    return result;
}

static PyMethodDef methods[] = {
    {"imports", imports, METH_NOARGS}, {"catches", catches, METH_NOARGS}, {"looks_up", looks_up, METH_NOARGS},
    {"waits", waits, METH_NOARGS},     {"calls", calls, METH_O},          {0},
};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "compiled", .m_methods = methods};

PyMODINIT_FUNC PyInit_compiled(void) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    get_current = dlsym(driver, "cuCtxGetCurrent");
    synchronize = dlsym(driver, "cuCtxSynchronize");
    return PyModule_Create(&definition);
}
