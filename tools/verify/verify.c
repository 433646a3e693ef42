/* The verify command: compares copies with their originals, or checks files for damage. */
#include "tools/cli/commands.h"
#include "tools/cli/message.h"
#include "tools/cli/progress.h"
#include "tools/file/stored.h"
#include "tools/folder/listing.h"
#include "tools/verify/reports.h"

#include <stdlib.h>

void hw_start_verifying(const hw_inventory *inventory)
{
    double bytes = 0;
    for (size_t i = 0; hw_progress_is_shown() && i < inventory->object_count; i++) {
        if (inventory->objects[i]->kind != H5O_TYPE_DATASET)
            continue;
        HW_SCOPED_DATASET dataset = hw_dataset_open(inventory, inventory->objects[i]);
        hw_region written = hw_find_written(&dataset);
        bytes += hw_written_bytes(&dataset, &written);
        free(written.indices);
    }
    hw_progress_start("verifying", bytes);
}

int hw_verify(const hw_command_line *request)
{
    const char *first = request->files[0], *second = request->file_count > 1 ? request->files[1] : NULL;
    bool folders = hw_is_folder(first);
    json_t *report = folders  ? hw_verify_folder(first, second)
                     : second ? hw_compare_files(first, second, NULL)
                              : hw_check_checksums(first, !request->json);
    bool ok = json_is_true(json_object_get(report, "ok"));
    if (request->json) {
        hw_json_print(report);
    } else {
        (folders ? hw_print_folder_report : second ? hw_print_comparison : hw_print_checksums)(report);
        printf("\n%s\n", hw_json_text_at(report, "result"));
        json_decref(report);
    }
    return ok ? HW_EXIT_SUCCESS : HW_EXIT_FAILURE;
}
