/* Wraps one function of a package so that every call does a set amount of real work first. */
#include <Python.h>

static PyObject *original;
static long steps;

static PyObject *call(PyObject *module, PyObject *const *arguments, Py_ssize_t count,
                      PyObject *keywords) {
    (void)module;
    unsigned long value = count;
    for (long left = steps; left > 0; left--) {
        value = value * 3 + 1;
        __asm__ volatile("" : "+r"(value));
    }
    return PyObject_Vectorcall(original, arguments, count, keywords);
}

static PyObject *wrap(PyObject *module, PyObject *arguments) {
    if (!PyArg_ParseTuple(arguments, "Ol", &original, &steps)) return NULL;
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
