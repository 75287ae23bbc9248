#include <Python.h>

enum { STEPS = 40 };

static PyObject *blocks_for(PyObject *module, PyObject *items) {
    unsigned long count = PyLong_AsUnsignedLong(items), mixed = count;
    for (int step = 0; step < STEPS; step++) {
        mixed = mixed * 3 + 1;
        __asm__ volatile("" : "+r"(mixed));
    }
    return PyLong_FromUnsignedLong((count + 255) / 256);
}

static PyMethodDef methods[] = {{"blocks_for", blocks_for, METH_O}, {0}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_grid", .m_methods = methods};

PyMODINIT_FUNC PyInit__grid(void) { return PyModule_Create(&definition); }
