#include "buffer/lane.h"

#include <errno.h>
#include <fcntl.h>

#include "buffer/dating.h"

#define BLOCK_BYTES 4096
#define AGES_MAX 128

/* The age of the rows from @position on. */
typedef struct {
    guint64 position;
    SgAge age;
} AgeMark;

static SgSegment *segment_at(const SgLane *lane, guint i)
{
    return &g_array_index(lane->segments, SgSegment, i);
}

static SgSegment *open_segment(const SgLane *lane)
{
    return lane->write_fd >= 0 ? segment_at(lane, lane->segments->len - 1) : NULL;
}

static guint64 segment_end(const SgSegment *segment)
{
    return segment->first + segment->summary.rows;
}

/* The first segment that ends after @position, or NULL. */
static SgSegment *find_segment(const SgLane *lane, guint64 position)
{
    for (guint i = 0; i < lane->segments->len; i++) {
        if (segment_end(segment_at(lane, i)) > position)
            return segment_at(lane, i);
    }
    return NULL;
}

static gint64 in_blocks(gint64 bytes)
{
    return (bytes + BLOCK_BYTES - 1) / BLOCK_BYTES * BLOCK_BYTES;
}

void sg_lane_init(SgLane *lane, SgIo *io, const char *name)
{
    *lane = (SgLane){
        .io = io,
        .name = name,
        .segments = g_array_new(FALSE, FALSE, sizeof(SgSegment)),
        .settled = sg_ranges_new(),
        .taken = sg_ranges_new(),
        .ages = g_array_new(FALSE, FALSE, sizeof(AgeMark)),
        .write_fd = -1,
        .read_fd = -1,
    };
    sg_encoder_init(&lane->encoder);
}

static void stop_reading(SgLane *lane)
{
    g_clear_pointer(&lane->scanner, sg_scanner_free);
    sg_io_close(lane->io, &lane->read_fd);
}

static void stop_writing(SgLane *lane)
{
    sg_io_close(lane->io, &lane->write_fd);
    sg_encoder_restart(&lane->encoder);
    lane->staged = (SgSummary){ 0 };
    lane->unsynced = FALSE;
}

void sg_lane_clear(SgLane *lane)
{
    stop_reading(lane);
    stop_writing(lane);
    sg_encoder_clear(&lane->encoder);
    g_array_unref(lane->segments);
    sg_ranges_free(lane->settled);
    sg_ranges_free(lane->taken);
    g_array_unref(lane->ages);
}

static void settle_range(SgLane *lane, guint64 from, guint64 to)
{
    sg_ranges_add(lane->taken, from, to);
    sg_ranges_add(lane->settled, from, to);
}

static void add_segment(SgLane *lane, SgSegment *segment)
{
    segment->first = lane->end;
    g_array_append_val(lane->segments, *segment);
    lane->end = segment_end(segment);
    lane->bytes += in_blocks(segment->file_bytes);
}

/* The next file's name, if there is one, says more than the checkpoint. */
static SgHearsay ask_around(const SgLane *lane, const SgSegment *segment, const char *next_name,
                            const SgLaneMarks *marks, gboolean exact)
{
    guint64 rows = marks->end.salt == segment->salt ? marks->end.rows : 0;
    SgSegment next;

    if (next_name && sg_segment_init_from_name(&next, lane->name, next_name)) {
        rows = next.number - segment->number - 1;
        exact = TRUE;
    }
    return rows <= G_MAXINT32 ? (SgHearsay){ rows, exact } : (SgHearsay){ 0 };
}

gboolean sg_lane_load(SgLane *lane, GStrv names, const SgLaneMarks *marks, gboolean exact,
                      const char **culprit)
{
    for (; *names; names++) {
        SgSegment segment;

        if (!sg_segment_init_from_name(&segment, lane->name, *names))
            continue;
        SgHearsay hearsay = ask_around(lane, &segment, names[1], marks, exact);

        *culprit = *names;
        if (!sg_segment_load(&segment, lane->io, hearsay, lane->skip_unreadable))
            return FALSE;
        add_segment(lane, &segment);
        if (marks->cursor.salt == segment.salt)
            settle_range(lane, 0,
                         segment.first + CLAMP(marks->cursor.rows, 0, segment.summary.rows));
    }
    return TRUE;
}

/* Keeps the marks few by giving up the one that tells least. */
static void note_age(SgLane *lane, guint64 position, SgAge age)
{
    AgeMark mark = { position, age };
    guint64 cursor = sg_lane_cursor(lane);

    g_array_append_val(lane->ages, mark);
    AgeMark *marks = &g_array_index(lane->ages, AgeMark, 0);
    guint passed = 0, least = 1;

    while (passed + 1 < lane->ages->len && marks[passed + 1].position <= cursor)
        passed++;
    g_array_remove_range(lane->ages, 0, passed);
    if (lane->ages->len <= AGES_MAX)
        return;
    for (guint i = 2; i + 1 < lane->ages->len; i++) {
        if (marks[i + 1].position - marks[i - 1].position <
            marks[least + 1].position - marks[least - 1].position)
            least = i;
    }
    g_array_remove_index(lane->ages, least);
}

static gboolean seal_segment(SgLane *lane, SgSegment *segment, int fd)
{
    lane->bytes -= in_blocks(segment->file_bytes);
    gboolean sealed = sg_segment_seal(segment, lane->io, fd);

    lane->bytes += in_blocks(segment->file_bytes);
    return sealed;
}

void sg_lane_adopt(SgLane *lane, gint64 wall_ms, gint64 boot_ms)
{
    for (guint i = 0; i < lane->segments->len; i++) {
        SgSegment *segment = segment_at(lane, i);
        gint64 created_ms = segment->summary.created_ms;
        gboolean dated = created_ms >= SG_CLOCK_SET_MS && created_ms <= wall_ms;
        gboolean tidy = segment->sealed && segment->file_bytes == segment->summary.end;
        int fd = tidy ? -1 : lane->io->open(lane->io, segment->name, O_RDWR);

        /* If this fails, the next start reads the file again. */
        if (fd >= 0)
            seal_segment(lane, segment, fd);
        sg_io_close(lane->io, &fd);
        note_age(lane, segment->first, (SgAge){ 0, boot_ms - (dated ? wall_ms - created_ms : 0) });
    }
}

gint64 sg_lane_write_offset(const SgLane *lane)
{
    return open_segment(lane) ? open_segment(lane)->summary.end : (gint64)SG_SEGMENT_START;
}

guint sg_lane_stage(SgLane *lane, const SgSpoolRecord *const *records, guint n, const char *reason,
                    gsize max_bytes)
{
    gint64 offset = sg_lane_write_offset(lane);
    guint staged = 0;

    do {
        sg_encoder_add(&lane->encoder, records[staged], reason, offset);
        sg_summary_note(&lane->staged, &records[staged]->reading);
    } while (++staged < n && lane->encoder.out->len < max_bytes);
    sg_encoder_repeat_definitions(&lane->encoder, offset);
    return staged;
}

gint64 sg_lane_staged_growth(const SgLane *lane)
{
    gint64 needed = sg_lane_write_offset(lane) + lane->encoder.out->len + lane->encoder.owed_bytes;

    return MAX(0, in_blocks(needed) - (open_segment(lane) ? open_segment(lane)->file_bytes : 0));
}

static gboolean start_segment(SgLane *lane, gint64 wall_ms)
{
    const SgSegment *last = lane->segments->len ? segment_at(lane, lane->segments->len - 1) : NULL;
    SgSegment segment;

    sg_segment_init(&segment, lane->name, last ? last->number + last->summary.rows + 1 : 0,
                    lane->encoder.salt);
    segment.summary.created_ms = wall_ms;
    lane->write_fd = sg_segment_create(&segment, lane->io);
    if (lane->write_fd >= 0)
        add_segment(lane, &segment);
    return lane->write_fd >= 0;
}

static gboolean grow(SgLane *lane, gint64 bytes)
{
    SgSegment *segment = open_segment(lane);

    if (!lane->io->allocate(lane->io, lane->write_fd, segment->file_bytes + bytes))
        return FALSE;
    segment->file_bytes += bytes;
    lane->bytes += bytes;
    return TRUE;
}

static gboolean write_frames(SgLane *lane)
{
    SgSummary *summary = &open_segment(lane)->summary;
    GString *out = lane->encoder.out;

    if (!sg_io_write_all(lane->io, lane->write_fd, out->str, out->len, summary->end))
        return FALSE;
    summary->end += out->len;
    g_string_truncate(out, 0);
    lane->unsynced = TRUE;
    return TRUE;
}

gboolean sg_lane_commit(SgLane *lane, gint64 spare_bytes, SgAge age, gint64 wall_ms)
{
    gint64 growth = sg_lane_staged_growth(lane);

    if (!(open_segment(lane) || start_segment(lane, wall_ms)) ||
        !(growth == 0 || grow(lane, growth + spare_bytes / BLOCK_BYTES * BLOCK_BYTES)) ||
        !write_frames(lane)) {
        int cause = errno;

        sg_lane_seal(lane);
        sg_lane_trim(lane, FALSE);
        errno = cause;
        return FALSE;
    }
    SgSegment *segment = open_segment(lane);

    note_age(lane, lane->end, age);
    segment->summary.rows = lane->encoder.rows;
    segment->summary.own_time_ms = lane->staged.own_time_ms;
    lane->end = segment_end(segment);
    return TRUE;
}

gboolean sg_lane_seal(SgLane *lane)
{
    SgSegment *segment = open_segment(lane);
    gboolean sealed = TRUE;

    if (segment) {
        /* Rows that were staged in vain may have brought definitions that there is no room for. */
        if (lane->encoder.out->len == 0) {
            sg_encoder_repeat_definitions(&lane->encoder, G_MAXINT32);
            write_frames(lane);
        }
        sealed = seal_segment(lane, segment, lane->write_fd);
    }
    stop_writing(lane);
    return sealed;
}

/* Gives up the free rows before @end. */
static void lose_until(SgLane *lane, guint64 end)
{
    guint64 from, to;

    while ((from = sg_ranges_gap(lane->taken, 0, &to)) < end) {
        lane->lost += MIN(to, end) - from;
        settle_range(lane, from, MIN(to, end));
    }
}

static SgScanResult scan(SgLane *lane, const SgSegment *segment, guint32 *ordinal,
                         SgSpoolRecord *record, GString *cells)
{
    if (!lane->scanner || lane->read_number != segment->number) {
        stop_reading(lane);
        lane->read_fd = lane->io->open(lane->io, segment->name, O_RDONLY);
        if (lane->read_fd < 0)
            return errno == ENOENT ? SG_SCAN_END : SG_SCAN_FAILED;
        lane->read_number = segment->number;
        lane->scanner = sg_scanner_new(lane->io, lane->read_fd, segment->salt, SG_SEGMENT_START, 0);
    }
    sg_scanner_extend(lane->scanner, segment->summary.end);
    sg_scanner_skip_unreadable(lane->scanner, lane->skip_unreadable);
    return sg_scanner_next(lane->scanner, ordinal, record, cells);
}

SgScanResult sg_lane_lend_next(SgLane *lane, SgSpoolRecord *record, GString *cells,
                               guint64 *position)
{
    guint64 wanted, free_end;

    while ((wanted = sg_ranges_gap(lane->taken, 0, &free_end)) < lane->end) {
        const SgSegment *segment = find_segment(lane, wanted);
        guint32 ordinal = wanted - segment->first;
        gsize cells_bytes = cells->len;
        SgScanResult result = scan(lane, segment, &ordinal, record, cells);

        if (result == SG_SCAN_FAILED) {
            /* The file may be put right under a new descriptor only. */
            stop_reading(lane);
            return result;
        }
        *position = MIN(segment_end(segment),
                        result == SG_SCAN_ROW ? segment->first + ordinal : G_MAXUINT64);
        if (*position > wanted)
            lose_until(lane, *position);
        if (*position < MIN(free_end, segment_end(segment))) {
            if (*position == sg_lane_cursor(lane))
                sg_scanner_remember(lane->scanner);
            sg_lane_lend(lane, *position, 1);
            return SG_SCAN_ROW;
        }
        g_string_truncate(cells, cells_bytes);
    }
    return SG_SCAN_END;
}

void sg_lane_lend(SgLane *lane, guint64 position, guint n)
{
    sg_ranges_add(lane->taken, position, position + n);
}

void sg_lane_give_back(SgLane *lane, guint64 position)
{
    if (lane->segments->len > 0 && position >= segment_at(lane, 0)->first) {
        sg_ranges_remove(lane->taken, position);
    } else {
        lane->lost++;
        sg_lane_settle(lane, position);
    }
}

void sg_lane_settle(SgLane *lane, guint64 position)
{
    sg_ranges_add(lane->settled, position, position + 1);
}

static void forget_segment(SgLane *lane, guint i)
{
    const SgSegment *segment = segment_at(lane, i);

    if (segment == open_segment(lane))
        stop_writing(lane);
    if (lane->read_number == segment->number)
        stop_reading(lane);
    lane->bytes -= in_blocks(segment->file_bytes);
    g_array_remove_index(lane->segments, i);
}

static gboolean delete_segment(SgLane *lane, guint i)
{
    if (!lane->io->remove(lane->io, segment_at(lane, i)->name) && errno != ENOENT)
        return FALSE;
    forget_segment(lane, i);
    return TRUE;
}

gboolean sg_lane_trim(SgLane *lane, gboolean open_too)
{
    guint last = lane->segments->len - 1;

    /* A first write that failed leaves an empty one. */
    if (lane->segments->len > 0 && segment_at(lane, last)->summary.rows == 0 &&
        !delete_segment(lane, last))
        return FALSE;
    while (lane->segments->len > 0 && segment_end(segment_at(lane, 0)) <= sg_lane_cursor(lane) &&
           (open_too || segment_at(lane, 0) != open_segment(lane))) {
        if (!delete_segment(lane, 0))
            return FALSE;
    }
    return TRUE;
}

gboolean sg_lane_evict(SgLane *lane)
{
    guint64 end = segment_end(segment_at(lane, 0));

    if (!delete_segment(lane, 0))
        return FALSE;
    lose_until(lane, end);
    return TRUE;
}

guint64 sg_lane_cursor(const SgLane *lane)
{
    return sg_ranges_gap(lane->settled, 0, NULL);
}

gboolean sg_lane_is_empty(const SgLane *lane)
{
    return sg_lane_cursor(lane) >= lane->end;
}

SgLaneMarks sg_lane_marks(const SgLane *lane)
{
    if (lane->segments->len == 0)
        return (SgLaneMarks){ { -1 }, { -1 } };
    guint64 cursor = sg_lane_cursor(lane);
    const SgSegment *last = segment_at(lane, lane->segments->len - 1);
    const SgSegment *at = cursor < lane->end ? find_segment(lane, cursor) : NULL;

    at = at ? at : last;
    return (SgLaneMarks){ { at->salt, MAX(cursor, at->first) - at->first },
                          { last->salt, last->summary.rows } };
}

SgAge sg_lane_age(const SgLane *lane)
{
    const AgeMark *marks = &g_array_index(lane->ages, AgeMark, 0);
    guint64 cursor = sg_lane_cursor(lane);
    guint i = 0;

    while (i + 1 < lane->ages->len && marks[i + 1].position <= cursor)
        i++;
    return marks[i].age;
}
