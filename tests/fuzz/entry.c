// libFuzzer's way in. FUZZ_TARGET names the target.
#include "targets.h"

#include <locale.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const FuzzTarget *target;
    if (!target) {
        setlocale(LC_CTYPE, "C.UTF-8");
        target = fuzz_target(getenv("FUZZ_TARGET"));
    }
    if (!target)
        abort();
    Buf bytes = {0};
    buf_add(&bytes, data, size);
    target->run(&bytes);
    buf_free(&bytes);
    return 0;
}
