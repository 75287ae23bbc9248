/* Read the kernels and variables of a cubin, of PTX or of a fatbin. No code is compiled or checked.
 *
 * They become children of the module or library. A variable is device memory with its name in `extra`. */
#define _GNU_SOURCE
#include "null.h"
#include <ctype.h>
#include <dlfcn.h>
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ATTRIBUTE(name) attributes[CU_FUNC_ATTRIBUTE_##name]
#define CAPABILITY (10 * DEVICE(COMPUTE_CAPABILITY_MAJOR) + DEVICE(COMPUTE_CAPABILITY_MINOR))
enum { MOST_ARGUMENT_BYTES = 32764, USUAL_REGISTERS = 16 };

static CUresult add_kernel(Object **out, Object *module, const char *name, size_t length, size_t parameters) {
    CREATE(kernel, module->kind == MODULE ? FUNCTION : KERNEL, module);
    Signature *signature = kernel->data = resized(NULL, sizeof *signature + parameters * sizeof(Parameter) + length + 1);
    kernel->number = parameters;
    memcpy((char *)name_of(kernel), name, length);
    signature->ATTRIBUTE(MAX_THREADS_PER_BLOCK) = DEVICE(MAX_THREADS_PER_BLOCK);
    signature->ATTRIBUTE(NUM_REGS) = USUAL_REGISTERS;
    signature->ATTRIBUTE(MAX_DYNAMIC_SHARED_SIZE_BYTES) = DEVICE(MAX_SHARED_MEMORY_PER_BLOCK);
    signature->ATTRIBUTE(PREFERRED_SHARED_MEMORY_CARVEOUT) = -1;
    ANSWER(out, kernel);
}

static void set_parameter(Signature *signature, size_t number, unsigned offset, unsigned size) {
    signature->parameters[number] = (Parameter){offset, size};
    signature->bytes = LARGER(signature->bytes, offset + size);
}

static void add_shared_bytes(Signature *signature, int bytes) {
    signature->ATTRIBUTE(SHARED_SIZE_BYTES) += bytes;
    signature->ATTRIBUTE(MAX_DYNAMIC_SHARED_SIZE_BYTES) -= bytes;
}

static void set_cluster(Signature *signature, const unsigned sizes[3]) {
    for (int axis = 0; axis < 3; axis++) (&signature->ATTRIBUTE(REQUIRED_CLUSTER_WIDTH))[axis] = sizes[axis];
    signature->ATTRIBUTE(CLUSTER_SIZE_MUST_BE_SET) = true;
}

static void finalise_variable(Object *variable) {
    drop_contents(variable);
    free(variable->extra);
}

/* It starts as `first`, or else as zeros. */
static CUresult add_variable(Object *module, const char *name, size_t length, size_t size, const void *first) {
    CREATE(variable, DEVICE_MEMORY, module);
    variable->size = size;
    variable->extra = memcpy(resized(NULL, length + 1), name, length);
    variable->finalise = finalise_variable;
    if (!has_contents) return CUDA_SUCCESS;
    return first ? copy_contents(window_of(variable), (CUdeviceptr)first, size) : fill_contents(window_of(variable), 0, 1, size);
}

static void set_for_every_kernel(Object *module, int ptx_version, int binary_version, int constant_bytes) {
    for (const Object *child = module->children; child; child = child->next) {
        if (child->kind == DEVICE_MEMORY) continue;
        Signature *signature = child->data;
        signature->ATTRIBUTE(PTX_VERSION) = ptx_version;
        signature->ATTRIBUTE(BINARY_VERSION) = binary_version;
        signature->ATTRIBUTE(CONST_SIZE_BYTES) = constant_bytes;
    }
}

/* A cubin. Its sections .nv.info and .nv.info.NAME are lists of these. */

typedef struct {
    uint8_t format, attribute;
    uint16_t size;
    uint32_t words[];
} Info;
enum { HAS_WORDS = 4 };
enum { MAX_THREADS = 0x05, PARAMETER = 0x17, REGISTERS = 0x2f, CLUSTER = 0x3d, PARAMETER_V2 = 0x45 };

#define EACH_INFO(name, image, section)                                                           \
    for (const Info *name = (const Info *)(image + (section)->sh_offset);                         \
         (const uint8_t *)(name + 1) <= image + (section)->sh_offset + (section)->sh_size;        \
         name = (const Info *)((const uint8_t *)(name + 1) + (name->format == HAS_WORDS ? name->size : 0)))

static bool is_parameter(const Info *info) {
    return info->format == HAS_WORDS && (info->attribute == PARAMETER || info->attribute == PARAMETER_V2);
}

static CUresult add_kernel_of_cubin(Object *module, const char *name, const uint8_t *image, const Elf64_Shdr *section) {
    size_t count = 0;
    EACH_INFO(info, image, section) count += is_parameter(info);
    Object *kernel;
    TRY(add_kernel(&kernel, module, name, strlen(name), count));
    kernel->size = section->sh_info; /* the section of its code */
    Signature *signature = kernel->data;
    EACH_INFO(info, image, section) {
        const uint32_t *words = info->words;
        if (is_parameter(info) && (words[1] & 0xffff) < count)
            set_parameter(signature, words[1] & 0xffff, words[1] >> 16,
                          info->attribute == PARAMETER ? words[2] >> 18 : words[2] & 0xffff);
        if (info->attribute == MAX_THREADS) signature->ATTRIBUTE(MAX_THREADS_PER_BLOCK) = words[0] * words[1] * words[2];
        if (info->attribute == CLUSTER) set_cluster(signature, words);
    }
    return CUDA_SUCCESS;
}

static Signature *with_code_in(const Object *module, size_t section) {
    for (const Object *child = module->children; child; child = child->next)
        if (child->kind != DEVICE_MEMORY && child->size == section) return child->data;
    return NULL;
}

static const char *after(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static CUresult read_cubin(Object *module, const uint8_t *image) {
    enum { STT_CUDA_OBJECT = 13 };
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)image;
    REQUIRE(header->e_machine == EM_CUDA, INVALID_IMAGE);
    const Elf64_Shdr *sections = (const Elf64_Shdr *)(image + header->e_shoff), *end = sections + header->e_shnum;
    const char *names = (const char *)image + sections[header->e_shstrndx].sh_offset, *name;
    const Elf64_Sym *symbols = NULL;
    int constant_bytes = 0;
    for (const Elf64_Shdr *each = sections; each < end; each++) {
        if ((name = after(names + each->sh_name, ".nv.info."))) TRY(add_kernel_of_cubin(module, name, image, each));
        if (after(names + each->sh_name, ".nv.constant3")) constant_bytes = each->sh_size;
        if (each->sh_type != SHT_SYMTAB) continue;
        symbols = (const Elf64_Sym *)(image + each->sh_offset);
        for (const Elf64_Sym *symbol = symbols; symbol < symbols + each->sh_size / sizeof *symbol; symbol++) {
            int type = ELF64_ST_TYPE(symbol->st_info);
            if ((type != STT_OBJECT && type != STT_CUDA_OBJECT) || symbol->st_shndx >= header->e_shnum) continue;
            const Elf64_Shdr *home = &sections[symbol->st_shndx];
            const char *section = names + home->sh_name;
            const uint8_t *first = strcmp(section, ".nv.global") ? image + home->sh_offset + symbol->st_value : NULL;
            name = (const char *)image + sections[each->sh_link].sh_offset + symbol->st_name;
            if (after(section, ".nv.global") || after(section, ".nv.constant3"))
                TRY(add_variable(module, name, strlen(name), symbol->st_size, first));
        }
    }
    for (const Elf64_Shdr *each = sections; each < end; each++) {
        Signature *signature;
        int reserved = each->sh_size >= (size_t)DEVICE(RESERVED_SHARED_MEMORY_PER_BLOCK) ? DEVICE(RESERVED_SHARED_MEMORY_PER_BLOCK) : 0;
        if (after(names + each->sh_name, ".nv.shared.") && each->sh_info && (signature = with_code_in(module, each->sh_info)))
            add_shared_bytes(signature, each->sh_size - reserved);
        if (!symbols || strcmp(names + each->sh_name, ".nv.info") != 0) continue;
        EACH_INFO(info, image, each)
            if (info->attribute == REGISTERS && (signature = with_code_in(module, symbols[info->words[0]].st_shndx)))
                signature->ATTRIBUTE(NUM_REGS) = info->words[1];
    }
    enum { LATER_ABI = 8 };
    int architecture = header->e_flags >> (header->e_ident[EI_ABIVERSION] >= LATER_ABI ? 8 : 0) & 0xff;
    set_for_every_kernel(module, architecture, architecture, constant_bytes);
    return CUDA_SUCCESS;
}

/* PTX. A declaration reads `.param .u32 NAME` or `.global .align 4 .b8 NAME[16]`. */

typedef struct {
    const char *name, *end;
    size_t length, size, element_size, alignment;
} Declaration;

static size_t name_length(const char *text) {
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || (text[length] && strchr("_$%", text[length]))) length++;
    return length;
}

static const char *skip_blanks(const char *text) { return text + strspn(text, " \t\r\n"); }

static Declaration declaration_at(const char *text) {
    Declaration found = {0};
    size_t lanes = 1;
    bool is_pointer = false;
    while (*(text = skip_blanks(text)) == '.') {
        const char *word = ++text;
        text += name_length(word);
        if (after(word, "ptr")) is_pointer = true;
        if (after(word, "align")) {
            size_t alignment = strtoul(text, (char **)&text, 10);
            if (!is_pointer) found.alignment = alignment; /* or else it is that of what is pointed to */
        } else if (isdigit((unsigned char)word[1])) {
            *(*word == 'v' ? &lanes : &found.size) = atoi(word + 1) / (*word == 'v' ? 1 : 8);
        }
    }
    found.element_size = found.size;
    found.size *= lanes;
    if (!found.alignment) found.alignment = found.size;
    found.name = text;
    for (text += found.length = name_length(text); *text == '['; text++) found.size *= strtoul(text + 1, (char **)&text, 10);
    found.end = text;
    return found;
}

/* Finds a directive before `end`. One that is part of an instruction, as in ld.param, is passed over. */
static const char *find_directive(const char *text, const char *end, const char *directive) {
    size_t length = strlen(directive);
    for (; (text = memmem(text, end - text, directive, length)); text++)
        if (!isalnum((unsigned char)text[-1]) && isspace((unsigned char)text[length])) return text + length;
    return NULL;
}

static bool read_sizes(unsigned sizes[3], const char *text) {
    sizes[1] = sizes[2] = 1;
    for (int axis = 0; text && axis < 3; axis++) {
        sizes[axis] = strtoul(text, (char **)&text, 10);
        if (*text++ != ',') break;
    }
    return text;
}

static CUresult add_kernel_of_ptx(Object *module, const char *name, const char *end) {
    const char *body = memchr(name, '{', end - name), *at;
    REQUIRE(body && name_length(name), INVALID_PTX);
    size_t count = 0, offset = 0;
    for (at = name; (at = find_directive(at, body, ".param"));) count++;
    Object *kernel;
    TRY(add_kernel(&kernel, module, name, name_length(name), count));
    Signature *signature = kernel->data;
    count = 0;
    for (at = name; (at = find_directive(at, body, ".param"));) {
        Declaration parameter = declaration_at(at);
        REQUIRE(parameter.size, INVALID_PTX);
        offset = ROUNDED_UP(offset, parameter.alignment);
        REQUIRE(offset + parameter.size <= MOST_ARGUMENT_BYTES, INVALID_PTX);
        set_parameter(signature, count++, offset, parameter.size);
        offset += parameter.size;
    }
    unsigned sizes[3];
    if (read_sizes(sizes, find_directive(name, body, ".maxntid")) || read_sizes(sizes, find_directive(name, body, ".reqntid")))
        signature->ATTRIBUTE(MAX_THREADS_PER_BLOCK) = sizes[0] * sizes[1] * sizes[2];
    if (read_sizes(sizes, find_directive(name, body, ".reqnctapercluster"))) set_cluster(signature, sizes);
    for (at = body; (at = find_directive(at, end, ".shared"));) add_shared_bytes(signature, declaration_at(at).size);
    return CUDA_SUCCESS;
}

/* Its first value reads `= 7` or `= {1, 0f3F800000}`. An address among those is left as zero. */
static CUresult add_variable_of_ptx(Object *module, Declaration variable) {
    const char *text = skip_blanks(variable.end);
    char *first = *text == '=' && has_contents ? resized(NULL, variable.size) : NULL;
    for (size_t at = 0; first && at < variable.size && *text && *text != ';'; at += variable.element_size) {
        text += strspn(text, "={, \t\r\n");
        bool is_float = text[0] == '0' && (tolower(text[1]) == 'f' || tolower(text[1]) == 'd');
        uint64_t value = strtoull(text + 2 * is_float, NULL, is_float ? 16 : 0);
        memcpy(first + at, &value, SMALLER(variable.element_size, sizeof value));
        text += strcspn(text, ",;");
    }
    CUresult status = add_variable(module, variable.name, variable.length, variable.size, first);
    free(first);
    return status;
}

/* Returns a copy in which comments are blank, with a blank before it. */
static char *without_comments(const char *text, size_t length) {
    char *copy = resized(NULL, length + 2);
    *copy = ' ';
    memcpy(copy + 1, text, length);
    for (char *at = copy; (at = strchr(at, '/')); at++) {
        char *end = at[1] == '/' ? strchrnul(at, '\n') : at[1] == '*' ? strstr(at, "*/") : NULL;
        if (end) memset(at, ' ', end - at + (at[1] == '*' ? 2 : 0));
    }
    return copy;
}

static CUresult read_plain_ptx(Object *module, const char *text) {
    const char *end = text + strlen(text), *at = find_directive(text, end, ".target");
    REQUIRE(after(skip_blanks(text), ".version"), INVALID_IMAGE);
    REQUIRE(at && (at = after(skip_blanks(at), "sm_")), INVALID_PTX);
    int target = atoi(at), constant_bytes = 0;
    for (const char *next = find_directive(text, end, ".entry"); (at = next);) {
        next = find_directive(at, end, ".entry");
        TRY(add_kernel_of_ptx(module, skip_blanks(at), next ? next : end));
    }
    for (int space = 0; space < 2; space++) {
        for (at = text; (at = find_directive(at, end, space ? ".const" : ".global"));) {
            Declaration variable = declaration_at(at);
            if (variable.size) TRY(add_variable_of_ptx(module, variable));
            if (variable.size && space) constant_bytes = ROUNDED_UP(constant_bytes, variable.alignment) + variable.size;
        }
    }
    set_for_every_kernel(module, target, CAPABILITY, constant_bytes);
    return CUDA_SUCCESS;
}

static CUresult read_ptx(Object *module, const char *text, size_t length) {
    char *plain = without_comments(text, length);
    CUresult status = read_plain_ptx(module, plain);
    free(plain);
    return status;
}

/* A fatbin is a header and a list of entries, which all have the same kernels. */

enum { FATBIN = 0xba55ed50, FATBIN_WRAPPER = 0x466243b1, OF_PTX = 1, OF_CUBIN = 2, IN_LZ4 = 0x2000, IN_ZSTD = 0x8000 };

typedef struct {
    uint32_t magic;
    uint16_t version, header_bytes;
    uint64_t bytes;
} Fatbin;

typedef struct {
    uint16_t kind, version;
    uint32_t header_bytes;
    uint64_t bytes;
    uint32_t compressed_bytes, unread[5];
    uint64_t flags, unread_too, plain_bytes;
} Entry;

/* Uses the system's own libraries, which nearly every system has. */
static CUresult decompress(char *plain, const Entry *entry, const char *given) {
    bool is_lz4 = entry->flags & IN_LZ4;
    void *library = dlopen(is_lz4 ? "liblz4.so.1" : "libzstd.so.1", RTLD_NOW);
    if (!library) return unmodelled("a compressed fatbin on a system without liblz4 or libzstd");
    int (*lz4)(const char *, char *, int, int) = dlsym(library, "LZ4_decompress_safe");
    size_t (*zstd)(void *, size_t, const void *, size_t) = dlsym(library, "ZSTD_decompress");
    size_t bytes = is_lz4 ? (size_t)lz4(given, plain, entry->compressed_bytes, entry->plain_bytes)
                          : zstd(plain, entry->plain_bytes, given, entry->compressed_bytes);
    return bytes <= entry->plain_bytes ? CUDA_SUCCESS : CUDA_ERROR_INVALID_IMAGE;
}

static CUresult read_entry(Object *module, const Entry *entry) {
    const char *image = (const char *)entry + entry->header_bytes;
    bool is_compressed = entry->flags & (IN_LZ4 | IN_ZSTD);
    char *plain = is_compressed ? calloc(1, entry->plain_bytes + 1) : NULL;
    REQUIRE(plain || !is_compressed, OUT_OF_MEMORY);
    CUresult status = plain ? decompress(plain, entry, image) : CUDA_SUCCESS;
    size_t bytes = plain ? entry->plain_bytes : entry->bytes;
    image = plain ? plain : image;
    if (status == CUDA_SUCCESS)
        status = entry->kind == OF_PTX ? read_ptx(module, image, strnlen(image, bytes)) : read_cubin(module, (const uint8_t *)image);
    free(plain);
    return status;
}

static CUresult read_fatbin(Object *module, const Fatbin *fatbin) {
    const char *at = (const char *)fatbin + fatbin->header_bytes, *end = at + fatbin->bytes;
    const Entry *chosen = NULL;
    for (const Entry *entry; at < end && (entry = (const Entry *)at)->header_bytes; at += entry->header_bytes + entry->bytes)
        if (entry->kind == OF_CUBIN || (entry->kind == OF_PTX && !chosen)) chosen = entry;
    return chosen ? read_entry(module, chosen) : unmodelled("a fatbin with neither a cubin nor PTX");
}

CUresult read_image(Object *module, const void *image) {
    uint32_t magic = 0;
    memcpy(&magic, image, strnlen(image, sizeof magic));
    if (magic == FATBIN_WRAPPER) return read_image(module, ((const void *const *)image)[1]);
    if (magic == FATBIN) return read_fatbin(module, image);
    return memcmp(&magic, ELFMAG, SELFMAG) == 0 ? read_cubin(module, image) : read_ptx(module, image, strlen(image));
}
