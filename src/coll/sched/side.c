#include "coll/sched/side.h"

void side_read(const side_t *side, size_t offset, void *to, size_t length)
{
    if (length && side->data.packer)
        side->data.packer->pack(&side->data, side->start + offset, to, length);
    else if (length)
        copy_bytes(to, side_bytes(side) + offset, length);
}

void side_write(const side_t *side, size_t offset, const void *from, size_t length)
{
    if (length && side->data.packer)
        side->data.packer->unpack(&side->data, side->start + offset, from, length);
    else if (length)
        copy_bytes(side_bytes(side) + offset, from, length);
}

static bool is_same(const side_t *a, const side_t *b)
{
    if (!a->data.packer && !b->data.packer)
        return side_bytes(a) == side_bytes(b);
    return a->data.packer == b->data.packer && a->data.base == b->data.base && a->data.arg == b->data.arg &&
           a->start == b->start;
}

void side_copy(side_t to, side_t from, size_t length)
{
    _Alignas(CACHE_LINE) char piece[8 * KIB];

    if (is_same(&to, &from))
        return;
    if (!to.data.packer) {
        side_read(&from, 0, side_bytes(&to), length);
    } else if (!from.data.packer) {
        side_write(&to, 0, side_bytes(&from), length);
    } else {
        for (size_t done = 0; done < length; done += sizeof piece) {
            side_read(&from, done, piece, MIN(length - done, sizeof piece));
            side_write(&to, done, piece, MIN(length - done, sizeof piece));
        }
    }
}

static void read_layout(layout_t *layout, size_t offset, void *to, size_t length)
{
    side_read(layout->base, offset, to, length);
}

static void write_layout(layout_t *layout, size_t offset, const void *from, size_t length)
{
    side_write(layout->base, offset, from, length);
}

layout_t side_layout(side_t *side, size_t length)
{
    static const layout_ops_t ops = {.read = read_layout, .write = write_layout};

    return side->data.packer ? (layout_t){.base = side, .length = length, .ops = &ops}
                             : layout_of(side_bytes(side), length);
}
