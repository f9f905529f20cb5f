/* The library's reader of .eh_frame. Like the C++ runtime, it trusts the lengths and offsets that
 * the linker wrote, so this puts a sound frame around whatever the input holds:
 *
 *   input   | size of the CIE: 1 | address: 1 | CIE | FDE |
 *   module  | index, with one row | length, CIE | length, distance back, FDE |
 *
 * The module ends where its block of memory does, so a read past the entry is caught. */
#include "preload/stack/cfi.h"
#include "tests/fuzz/fuzz.h"

enum { INPUT_HEADER_SIZE = 2, INDEX_SIZE = 20, WORD = sizeof(uint32_t) };

static void put_word(struct encoder *out, uint32_t word)
{
    put_bytes(out, &word, sizeof word);
}

static void put_index(struct encoder *out, uint32_t entry_offset)
{
    enum { VERSION = 1, U32 = 0x03, S32_FROM_INDEX = 0x3b };
    put_bytes(out, (uint8_t[]){VERSION, U32, U32, S32_FROM_INDEX}, WORD);
    put_word(out, INDEX_SIZE); /* where .eh_frame starts */
    put_word(out, 1);          /* rows */
    put_word(out, 0);          /* where the row's code starts */
    put_word(out, entry_offset);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < INPUT_HEADER_SIZE || data[0] > size - INPUT_HEADER_SIZE)
        return 0;
    const uint8_t *common = data + INPUT_HEADER_SIZE;
    size_t common_size = data[0], entry_size = size - INPUT_HEADER_SIZE - common_size;
    size_t entry_offset = INDEX_SIZE + WORD + common_size;
    size_t module_size = entry_offset + 2 * WORD + entry_size;

    uint8_t *module = xcalloc(module_size, 1);
    struct encoder out = encoder_of(module, module_size);
    put_index(&out, entry_offset);
    put_word(&out, common_size);
    put_bytes(&out, common, common_size);
    put_word(&out, WORD + entry_size);
    put_word(&out, WORD + common_size + WORD);
    put_bytes(&out, common + common_size, entry_size);
    CHECK(!out.failed);

    struct recipe recipe = cfi_recipe(module, (uintptr_t)module + data[1]);
    CHECK(recipe.kind <= RECIPE_COMPLEX);
    if (recipe.kind != RECIPE_NONE && recipe.kind < RECIPE_OUTERMOST)
        CHECK(recipe.cfa_base <= BASE_FP && recipe.return_base <= BASE_CFA);
    free(module);
    return 0;
}
