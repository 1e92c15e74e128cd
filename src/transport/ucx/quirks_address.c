/*
 * UCX listens only at the first address of an interface, and dials only if it finds that interface in the best route.
 * That rules out a second address, IPv6 beside IPv4, an address on lo, and routes with several next hops. No setting
 * changes this, but libuct asks libucs both questions through its table of imports. So we put functions of our own in
 * that table. They answer for our devices only, and pass on every other call, such as those of an MPI.
 * UCX: the address 1.13 to 1.22; the route from 1.20.
 * Test: tests/hosts/paths, and quirks/another_user_of_ucx_keeps_its_own_choice_of_address.
 */
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "transport/ucx/quirks.h"

static _Thread_local const nic_t *opening;
static bool address_is_replaced;

/* What the table held before. */
static struct {
    int (*is_active)(const char *name, sa_family_t family);
    ucs_status_t (*get_address)(const char *name, sa_family_t family, struct sockaddr *address, struct sockaddr *mask);
    int (*is_best_route)(int interface, const struct sockaddr *target);
} usual;

static int is_active(const char *name, sa_family_t family)
{
    return opening ? strcmp(name, opening->name) == 0 : usual.is_active(name, family);
}

/* UCX keeps both results in a sockaddr_storage, and makes no use of the mask. */
static ucs_status_t get_address(const char *name, sa_family_t family, struct sockaddr *address, struct sockaddr *mask)
{
    if (!opening || !address)
        return usual.get_address(name, family, address, mask);

    const net_sockaddr_t chosen = net_sockaddr(&opening->net);
    memcpy(address, &chosen, net_is_ipv4(&opening->net) ? sizeof chosen.v4 : sizeof chosen.v6);
    return UCS_OK;
}

/* The log is diverted exactly while UCX works for one of our devices, and ucx_reach has asked the kernel already. */
static int is_best_route(int interface, const struct sockaddr *target)
{
    return ucx_log || usual.is_best_route(interface, target);
}

/* ---- The table of imports ---- */

typedef struct {
    const struct dl_phdr_info *object;
    const ElfW(Phdr) * read_only; /* the part that the loader has protected, if any */
    uintptr_t dynamic[DT_NUM];    /* its dynamic section, by tag */
} library_t;

/* Some loaders leave offsets in the dynamic section, and others turn them into addresses. */
static void *library_at(const library_t *library, uintptr_t place)
{
    const uintptr_t base = library->object->dlpi_addr;

    return (void *)(place < base ? base + place : place); // NOLINT(performance-no-int-to-ptr)
}

static void **find_import(const library_t *library, const char *name)
{
    static const int tables[][2] = {{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}};
    const ElfW(Sym) *symbols = library_at(library, library->dynamic[DT_SYMTAB]);
    const char *names = library_at(library, library->dynamic[DT_STRTAB]);

    for (size_t i = 0; i < COUNT_OF(tables) && library->dynamic[DT_RELA] && sizeof(void *) == 8; i++) {
        const ElfW(Rela) *entries = library_at(library, library->dynamic[tables[i][0]]);

        for (size_t j = 0; j < library->dynamic[tables[i][1]] / sizeof *entries; j++)
            if (strcmp(names + symbols[ELF64_R_SYM(entries[j].r_info)].st_name, name) == 0)
                return library_at(library, entries[j].r_offset);
    }
    return NULL;
}

/* The loader protects only whole pages. */
static bool is_protected(const library_t *library, const char *page, size_t page_size)
{
    const char *start = library->read_only ? library_at(library, library->read_only->p_vaddr) : NULL;

    return start && page + page_size > start && page + page_size <= start + library->read_only->p_memsz;
}

static bool replace_import(const library_t *library, void *ucs, const char *name, void (*ours)(void), void *before)
{
    const size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    void **slot = find_import(library, name);
    Dl_info holder;

    if (!slot)
        return false;
    /* Until its first use a slot may lead back into the library, to code that would fill it in again. */
    const bool unbound = dladdr(*slot, &holder) && strcmp(holder.dli_fname, library->object->dlpi_name) == 0;
    void *function = unbound ? dlsym(ucs, name) : *slot;
    char *page = (char *)slot - (uintptr_t)slot % page_size;
    const bool protect = is_protected(library, page, page_size);

    if (!function || (protect && mprotect(page, page_size, PROT_READ | PROT_WRITE) != 0))
        return false;
    memcpy(before, &function, sizeof function);
    __atomic_store_n((void (**)(void))slot, ours, __ATOMIC_RELEASE);
    if (protect)
        mprotect(page, page_size, PROT_READ);
    return true;
}

static int find_uct(struct dl_phdr_info *object, size_t size, void *found)
{
    (void)size;
    if (!strstr(object->dlpi_name, "/libuct.so"))
        return 0;
    *(struct dl_phdr_info *)found = *object;
    return 1;
}

static void read_library(library_t *library)
{
    const struct dl_phdr_info *object = library->object;

    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; part++) {
        if (part->p_type == PT_GNU_RELRO)
            library->read_only = part;
        if (part->p_type != PT_DYNAMIC)
            continue;
        for (const ElfW(Dyn) *entry = library_at(library, part->p_vaddr); entry->d_tag != DT_NULL; entry++)
            if (entry->d_tag < DT_NUM)
                library->dynamic[entry->d_tag] = entry->d_un.d_val;
    }
}

static void replace_imports(void)
{
    struct dl_phdr_info object;
    library_t uct = {.object = &object};
    void *ucs = dl_iterate_phdr(find_uct, &object) ? dlopen("libucs.so.0", RTLD_LAZY | RTLD_NOLOAD) : NULL;

    if (!ucs)
        return;
    read_library(&uct);
    address_is_replaced =
        replace_import(&uct, ucs, "ucs_netif_get_addr", (void (*)(void))get_address, &usual.get_address);
    replace_import(&uct, ucs, "ucs_netif_is_active", (void (*)(void))is_active, &usual.is_active);
    replace_import(&uct, ucs, "ucs_netlink_is_best_route", (void (*)(void))is_best_route, &usual.is_best_route);
    dlclose(ucs);
}

comm_status_t quirks_address_begin(const nic_t *nic)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    if (nic->fabric != FABRIC_TCP)
        return COMM_OK;
    pthread_once(&once, replace_imports);
    if (nic->further && !address_is_replaced)
        return error_set(COMM_ERR_UNSUPPORTED,
                         "this build of UCX can use only the first address of %s; link UCX as a shared library, or "
                         "give each address an interface of its own",
                         nic->name);
    opening = nic;
    return COMM_OK;
}

void quirks_address_end(void)
{
    opening = NULL;
}
