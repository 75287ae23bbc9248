/* Wraps one function of a package so that its calls do a set amount of real, extra work.
 *
 * For time, some calls are made twice. That stays the same share of the call whatever the machine
 * is doing, where a loop of arithmetic shrinks to a third once the core's other thread is busy.
 * For instructions, every call first takes some steps of such a loop. */
#include <Python.h>

static PyObject *original;
static long steps;
static double repeated_share, owed;

static PyObject *call(PyObject *module, PyObject *const *arguments, Py_ssize_t count,
                      PyObject *keywords) {
    (void)module;
    unsigned long value = count;
    for (long left = steps; left > 0; left--) {
        value = value * 3 + 1;
        __asm__ volatile("" : "+r"(value));
    }
    for (owed += repeated_share; owed >= 1; owed--) {
        PyObject *result = PyObject_Vectorcall(original, arguments, count, keywords);
        if (!result) return NULL;
        Py_DECREF(result);
    }
    return PyObject_Vectorcall(original, arguments, count, keywords);
}

static PyObject *wrap(PyObject *module, PyObject *arguments) {
    if (!PyArg_ParseTuple(arguments, "Old", &original, &steps, &repeated_share)) return NULL;
    Py_INCREF(original);
    return PyObject_GetAttrString(module, "call");
}

static PyMethodDef methods[] = {
    {"call", (PyCFunction)(void *)call, METH_FASTCALL | METH_KEYWORDS, NULL},
    {"wrap", wrap, METH_VARARGS, NULL},
    {0},
};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_extra_work", .m_methods = methods};

PyMODINIT_FUNC PyInit__extra_work(void) { return PyModule_Create(&definition); }
