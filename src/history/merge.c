#include "history/merge.h"

#define BUFFERS_BYTES (3 * 1024 * 1024) /* shared by all cursors */
#define BUFFER_MIN_BYTES 3072 /* with less, thousands of cursors spend their time asking */
#define GUESSED_RECORD_BYTES 128

typedef struct {
    SgCursor *cursor;
    gconstpointer tag;
    GString *records; /* packed */
    gsize at;
    SgRecord head;
} Lane;

struct SgMerge {
    SgMergeSource source;
    GPtrArray *lanes;
    gsize buffer_bytes;
    guint64 records;
    gint64 time_ms;
};

static void lane_free(gpointer data)
{
    Lane *lane = data;

    sg_cursor_free(lane->cursor);
    g_string_free(lane->records, TRUE);
    g_free(lane);
}

SgMerge *sg_merge_new(SgMergeSource source)
{
    SgMerge *merge = g_new0(SgMerge, 1);

    merge->source = source;
    merge->lanes = g_ptr_array_new_with_free_func(lane_free);
    return merge;
}

void sg_merge_free(SgMerge *merge)
{
    if (!merge)
        return;
    g_ptr_array_unref(merge->lanes);
    g_free(merge);
}

void sg_merge_add(SgMerge *merge, SgCursor *cursor, gconstpointer tag)
{
    Lane *lane = g_new(Lane, 1);

    *lane = (Lane){ cursor, tag, g_string_new(NULL) };
    g_ptr_array_add(merge->lanes, lane);
}

static void fit_rows(const SgMerge *merge, Lane *lane, gsize record_bytes)
{
    sg_cursor_set_rows(lane->cursor, CLAMP(merge->buffer_bytes / record_bytes, 1, SG_PAGE_ROWS));
}

static gboolean has_head(const Lane *lane)
{
    return lane->at < lane->records->len;
}

/* Finds the lane's next record, unless it has ended. */
static gboolean advance(SgMerge *merge, Lane *lane, GError **error)
{
    while (!has_head(lane) && !sg_cursor_done(lane->cursor)) {
        g_autoptr(SgPage) page = sg_cursor_next(lane->cursor, error);

        if (!page)
            return FALSE;
        g_string_truncate(lane->records, lane->at = 0);
        for (const SgRow *row = page->rows; row < page->rows + page->n_rows; row++) {
            if (!merge->source.decode(merge->source.data, lane->tag, row, lane->records, error))
                return FALSE;
        }
        if (has_head(lane))
            fit_rows(merge, lane, lane->records->len / page->n_rows + 1);
        merge->source.report(merge->source.data, merge->records, merge->time_ms);
    }
    if (has_head(lane))
        lane->head = sg_record_peek(lane->records, lane->at);
    return TRUE;
}

/* A lane that has ended comes last. */
static gboolean precedes(const Lane *a, const Lane *b)
{
    if (!has_head(a) || !has_head(b))
        return has_head(a);
    return sg_record_compare(&a->head, &b->head) < 0;
}

static void sift_down(GPtrArray *heap, guint at)
{
    for (guint child; (child = 2 * at + 1) < heap->len; at = child) {
        Lane *lane = heap->pdata[at];

        if (child + 1 < heap->len && precedes(heap->pdata[child + 1], heap->pdata[child]))
            child++;
        if (!precedes(heap->pdata[child], lane))
            return;
        heap->pdata[at] = heap->pdata[child];
        heap->pdata[child] = lane;
    }
}

gboolean sg_merge_run(SgMerge *merge, SgSink sink, GError **error)
{
    g_autoptr(GArray) cells = g_array_new(FALSE, FALSE, sizeof(SgCell));
    GPtrArray *heap = merge->lanes;

    if (heap->len == 0)
        return TRUE;
    merge->buffer_bytes = MAX(BUFFERS_BYTES / heap->len, BUFFER_MIN_BYTES);
    for (guint i = heap->len; i-- > 0;) {
        fit_rows(merge, heap->pdata[i], GUESSED_RECORD_BYTES);
        if (!advance(merge, heap->pdata[i], error))
            return FALSE;
        sift_down(heap, i);
    }
    for (Lane *lane; has_head(lane = heap->pdata[0]); sift_down(heap, 0)) {
        SgRecord record = sg_record_unpack(lane->records, &lane->at, cells);

        merge->records++;
        merge->time_ms = record.time_ms;
        if (!sink.add(sink.data, &record, error) || !advance(merge, lane, error))
            return FALSE;
    }
    return TRUE;
}
