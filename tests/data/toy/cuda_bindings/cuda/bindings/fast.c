#include <Python.h>
#include <cuda.h>
#include <dlfcn.h>

_Static_assert(CUDA_VERSION / 10 == 1300, "these are not the headers that cydriver.pxd asks for");
enum { WORK = 200 };

static CUresult (*query)(CUevent);

static PyObject *event_query(PyObject *module, PyObject *event) {
    unsigned long value = (unsigned long)event;
    for (int step = 0; step < WORK; step++) {
        value = value * 3 + 1;
        __asm__ volatile("" : "+r"(value));
    }
    return Py_BuildValue("(i)", query(PyLong_AsVoidPtr(event)));
}

static PyMethodDef methods[] = {{"cuEventQuery", event_query, METH_O}, {0}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_fast", .m_methods = methods};

PyMODINIT_FUNC PyInit__fast(void) {
    query = dlsym(dlopen(LIBRARY, RTLD_NOW), "cuEventQuery");
    return PyModule_Create(&definition);
}
