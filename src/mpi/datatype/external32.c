#include "mpi/datatype/external32.h"

#include <float.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the conversions reverse bytes");
_Static_assert(sizeof(long double) == 16 && (LDBL_MANT_DIG == 64 || LDBL_MANT_DIG == 113), "x87 or binary128");

enum {
    STAGE_SIZE = 4096
};

/* Elements pass through a stage in their packed form. */
typedef struct {
    const nest_t *nest;
    void *base;
    size_t offset; /* in the packed form */
    unsigned char *external;
} cursor_t;

static void reverse(unsigned char *to, const unsigned char *from, size_t length)
{
    for (size_t i = 0; i < length; i++)
        to[i] = from[length - 1 - i];
}

/* Converts in place between long double and external32's binary128. */
static void convert_long_double(unsigned char *number, bool to_external)
{
#if LDBL_MANT_DIG == 64
    union {
        long double native;
        __float128 external;
    } from, to = {.external = 0};

    memcpy(&from, number, sizeof from);
    if (to_external)
        to.external = (__float128)from.native;
    else
        to.native = (long double)from.external;
    memcpy(number, &to, sizeof to);
#else
    (void)number;
    (void)to_external;
#endif
}

static void convert(cursor_t *cursor, const signature_unit_t *basic, unsigned char *stage, size_t length, bool packing)
{
    const size_t width = basic->size / basic->numbers, external_width = basic->external_size / basic->numbers;

    for (unsigned char *number = stage; number < stage + length; number += width) {
        if (!packing) {
            const bool negative = basic->format == FORMAT_SIGNED && cursor->external[0] >= 0x80;
            reverse(number, cursor->external, external_width);
            memset(number + external_width, negative ? 0xff : 0, width - external_width);
        }
        if (basic->format == FORMAT_LONG_DOUBLE)
            convert_long_double(number, packing);
        if (packing)
            reverse(cursor->external, number, external_width);
        cursor->external += external_width;
    }
}

static void move_run(cursor_t *cursor, const signature_unit_t *basic, size_t count, bool packing)
{
    unsigned char stage[STAGE_SIZE];

    for (size_t part; count; count -= part) {
        part = MIN(count, sizeof stage / basic->size);
        const size_t length = part * basic->size;
        if (packing)
            nest_pack(cursor->nest, cursor->base, cursor->offset, stage, length);
        convert(cursor, basic, stage, length, packing);
        if (!packing)
            nest_unpack(cursor->nest, cursor->base, cursor->offset, stage, length);
        cursor->offset += length;
    }
}

static void pack_run(void *cursor, const signature_unit_t *basic, size_t count)
{
    move_run(cursor, basic, count, true);
}

static void unpack_run(void *cursor, const signature_unit_t *basic, size_t count)
{
    move_run(cursor, basic, count, false);
}

void external32_pack(const nest_t *nest, signature_t signature, const void *base, void *to)
{
    signature_visit(signature, pack_run, &(cursor_t){nest, (void *)base, 0, to});
}

void external32_unpack(const nest_t *nest, signature_t signature, void *base, const void *from)
{
    signature_visit(signature, unpack_run, &(cursor_t){nest, base, 0, (unsigned char *)from});
}
