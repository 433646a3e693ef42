/* Opens a file, has repack plan it, and profiles, tries or draws its datasets. */
#include "tools/survey/examine.h"

#include "tools/cli/message.h"

#include <stdlib.h>

/* A dataset of this size is profiled whole, however many there are. */
#define LEAST_PROFILED_BYTES (1.0 * HW_MIB)

/* Reading this much takes a fraction of a second. More is read only of data that is 64 times as large. */
#define MOST_PROFILED_BYTES (128.0 * HW_MIB)
#define PROFILED_SHARE_OF_HUGE (1.0 / 64)

/* A worker is a fork of the tool, so a structure can pass as its bytes, in hexadecimal. */
static const char hex_digits[] = "0123456789abcdef";

static json_t *to_hex(const void *bytes, size_t size)
{
    char *text = hw_allocate(size + 1, 2);
    for (size_t i = 0; i < 2 * size; i++)
        text[i] = hex_digits[((const uint8_t *)bytes)[i / 2] >> (i % 2 ? 0 : 4) & 15];
    json_t *string = json_string(text);
    free(text);
    return string;
}

static void from_hex(const json_t *string, void *bytes)
{
    const char *text = json_string_value(string);
    for (uint8_t *next = bytes; *text; text += 2)
        *next++ = (uint8_t)((strchr(hex_digits, text[0]) - hex_digits) << 4 |
                            (strchr(hex_digits, text[1]) - hex_digits));
}

typedef struct planned_file {
    hw_inventory inventory;
    hw_storage_plan *plans;
} planned_file;

static void close_planned(planned_file *file)
{
    hw_free_plans(file->plans, file->inventory.object_count);
    hw_inventory_close(&file->inventory);
}

#define SCOPED_PLANS __attribute__((cleanup(close_planned))) planned_file

/* A bound changes no dataset's chunks, so the plans for no bound serve all. */
static planned_file open_planned(const char *path)
{
    planned_file file = {.inventory = hw_inventory_open(path)};
    file.plans = hw_make_plans(&(hw_command_line){.force = false}, &file.inventory);
    return file;
}

static hw_dataset open_member(const planned_file *file, const hw_member *member)
{
    const hw_inventory *inventory = &file->inventory;
    if (member->object >= inventory->object_count ||
        strcmp(inventory->objects[member->object]->path, member->variable->name) != 0 ||
        file->plans[member->object].bytes != member->bytes)
        hw_die("%s changed while it was being surveyed", inventory->path);
    return hw_dataset_open(inventory, inventory->objects[member->object]);
}

/* ---- Profiles ---- */

json_t *hw_profile_file(const hw_surveyed_file *file)
{
    json_t *list = json_array();
    SCOPED_PLANS opened = open_planned(file->path);
    const hw_inventory *inventory = &opened.inventory;
    hw_role *roles = hw_find_roles(inventory);
    double bytes = 0;
    for (size_t i = 0; i < inventory->object_count; i++)
        bytes += opened.plans[i].bytes;
    double share =
        fmax(MOST_PROFILED_BYTES / fmax(fmax(bytes, file->folder_bytes), 1), PROFILED_SHARE_OF_HUGE);
    for (size_t i = 0; i < inventory->object_count; i++) {
        const hw_storage_plan *plan = &opened.plans[i];
        /* netCDF keeps an empty dataset for each dimension that has no variable. */
        if (inventory->objects[i]->kind != H5O_TYPE_DATASET ||
            (plan->bytes == 0 && roles[i] == HW_ROLE_COORDINATE))
            continue;
        HW_SCOPED_DATASET dataset = hw_dataset_open(inventory, inventory->objects[i]);
        hw_profile profile =
            hw_profile_dataset(&dataset, plan, roles[i], fmax(share * plan->bytes, LEAST_PROFILED_BYTES));
        const char *name = dataset.object->path;
        hw_json_append(list, json_pack("[oo]", to_hex(&profile, sizeof profile), to_hex(name, strlen(name))));
    }
    free(roles);
    return list;
}

char *hw_receive_profile(const json_t *item, hw_profile *profile)
{
    char *name = hw_allocate(json_string_length(json_array_get(item, 1)) / 2 + 1, 1);
    from_hex(json_array_get(item, 0), profile);
    from_hex(json_array_get(item, 1), name);
    return name;
}

/* ---- Trials ---- */

json_t *hw_try_file(const hw_surveyed_file *file)
{
    json_t *list = json_array();
    SCOPED_PLANS opened = open_planned(file->path);
    for (const hw_member *member = file->members; member < file->members + file->member_count; member++) {
        if (member->bytes_to_code == 0)
            continue;
        HW_SCOPED_DATASET dataset = open_member(&opened, member);
        hw_outcome outcomes[HW_MOST_SETTINGS] = {0};
        hw_try_settings(&dataset, &opened.plans[member->object], &member->variable->settings,
                        member->bytes_to_code, outcomes);
        hw_json_append(list, to_hex(outcomes, sizeof outcomes));
    }
    return list;
}

void hw_receive_outcomes(const hw_surveyed_file *file, const json_t *list)
{
    size_t next = 0;
    for (const hw_member *member = file->members; member < file->members + file->member_count; member++) {
        if (member->bytes_to_code == 0)
            continue;
        hw_outcome outcomes[HW_MOST_SETTINGS] = {0};
        from_hex(json_array_get(list, next++), outcomes);
        for (size_t s = 0; s < member->variable->settings.count; s++)
            hw_add_outcome(&member->variable->outcomes[s], &outcomes[s], member->weight);
        member->variable->bytes_tried += member->weight * member->bytes;
    }
}

/* ---- Pictures ---- */

json_t *hw_draw_file(const hw_surveyed_file *file)
{
    json_t *list = json_array();
    SCOPED_PLANS opened = open_planned(file->path);
    for (const hw_member *member = file->members; member < file->members + file->member_count; member++) {
        if (!member->pictured)
            continue;
        const hw_variable *variable = member->variable;
        HW_SCOPED_DATASET dataset = open_member(&opened, member);
        /* Where no loss is advised, it shows a bound from the middle of those tried. */
        size_t advised = hw_advise(variable).setting;
        hw_setting setting = variable->settings.items[advised ? advised : variable->settings.count / 2];
        hw_picture picture = hw_draw_slice(&dataset, &opened.plans[member->object], setting,
                                           variable->profile.strays.rest, hw_wants_relative_bound(variable));
        hw_json_append(list, json_pack("{so ss ss}", "picture", to_hex(&picture, sizeof picture), "values",
                                       picture.values, "errors", picture.errors));
        free(picture.values);
        free(picture.errors);
    }
    return list;
}

void hw_receive_pictures(const hw_surveyed_file *file, const json_t *list)
{
    size_t next = 0;
    for (const hw_member *member = file->members; member < file->members + file->member_count; member++) {
        if (!member->pictured)
            continue;
        const json_t *item = json_array_get(list, next++);
        hw_variable *variable = member->variable;
        from_hex(json_object_get(item, "picture"), &variable->picture);
        variable->picture.values = hw_format("%s", hw_json_text_at(item, "values"));
        variable->picture.errors = hw_format("%s", hw_json_text_at(item, "errors"));
        variable->picture_file = file->name;
    }
}
