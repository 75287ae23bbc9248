#include "twins.h"

/* In C, an array's description is a struct that its owner fills in. */
typedef struct {
    void *first_item;
    const long *extents, *item_steps;
    int item_type;
} View;

static inline View view_of_array(void) {
    static float data[16][16];
    static const long shape[] = {16, 16}, strides[] = {16, 1};
    return (View){data, shape, strides, 32};
}

static inline void read_fields(const View *view) {
    KEEP(view);
    KEEP(view->first_item);
    KEEP(view->extents);
    KEEP(view->item_steps);
    KEEP(view->item_type);
}

TWIN(view_and_read) {
    EACH_CALL {
        View view = view_of_array();
        read_fields(&view);
    }
}

TWIN(read_view) {
    View view = view_of_array();
    EACH_CALL read_fields(&view);
}
