/* Notes the environment variables that C code reads in an audit's worker. worker/work/variables.py is
 * its user. */
#include <stdatomic.h>
#include <string.h>

extern char **environ;

static char names[1 << 16] = " "; /* each name is followed by a blank */
static atomic_flag is_locked = ATOMIC_FLAG_INIT;

static void note(const char *name, size_t length) {
    while (atomic_flag_test_and_set(&is_locked)) {}
    const char *at = names;
    while ((at = strstr(at + 1, name)) && !(at[-1] == ' ' && at[length] == ' ')) {}
    if (!at && strlen(names) + length + 2 <= sizeof names) strcat(strcat(names, name), " ");
    atomic_flag_clear(&is_locked);
}

char *getenv(const char *name) {
    size_t length = strlen(name);
    if (!length || !environ) return NULL;
    note(name, length);
    for (char **entry = environ; *entry; entry++)
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=') return *entry + length + 1;
    return NULL;
}

const char *variables_read(void) { return names; }
