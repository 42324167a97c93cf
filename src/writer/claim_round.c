/* A renewal only writes, which keeps it small. That is safe because a run that claims next to a
 * living rival also leaves it a notice, and a renewal reads those after its write. */
#include "writer/claim_round.h"

#include "writer/crowding.h"

#define DEVICES_AT_ONCE 1000
/* Up to so many devices, an idle one is remembered for an hour, with the pace of its messages. */
#define FEW_DEVICES 1000

/* The devices of one exchange. */
typedef struct {
    SgClaimSet *set;
    SgClient *client;
    SgClaimEntry **entries;
    SgClaimRequest *requests;
    guint count;
} Group;

static void entry_free(gpointer data)
{
    sg_device_claim_clear(&((SgClaimEntry *)data)->claim);
    g_free(data);
}

void sg_claim_set_init(SgClaimSet *set, SgClaimant self)
{
    *set = (SgClaimSet){ self, .by_id = g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
                                                              entry_free) };
    g_mutex_init(&set->lock);
    g_cond_init(&set->progress);
}

void sg_claim_set_clear(SgClaimSet *set)
{
    g_hash_table_unref(set->by_id);
    g_free(set->clash);
    g_cond_clear(&set->progress);
    g_mutex_clear(&set->lock);
}

SgClaimEntry *sg_claim_set_entry(SgClaimSet *set, const char *id)
{
    SgClaimEntry *entry = g_hash_table_lookup(set->by_id, id);

    if (!entry) {
        gsize id_bytes = strlen(id) + 1;

        entry = g_malloc0(sizeof *entry + id_bytes);
        memcpy(entry->id, id, id_bytes);
        sg_device_claim_init(&entry->claim);
        g_hash_table_insert(set->by_id, entry->id, entry);
    }
    return entry;
}

static gboolean needs_read(const SgClaimEntry *entry)
{
    return entry->must_read || entry->window_waits || entry->claim.wanted_last_ms ||
           entry->refused_row_ms;
}

static gboolean needs_write(const SgClaimEntry *entry)
{
    return entry->claim.changed || entry->claim.sent_ms || sg_spans_have_reserve(entry->claim.own);
}

/* A claim that has let no row pass yet is still waited for. */
static gboolean is_idle_in_crowd(const SgClaimEntry *entry, gint64 now_ms)
{
    return (entry->claim.newest_ms || entry->window_judged) && !entry->claim.rivals &&
           !needs_read(entry) && now_ms - entry->used_ms > SG_CROWD_IDLE_MS;
}

/* Also forgets the devices that are idle, once their claims are released. */
static GPtrArray *choose_entries(SgClaimSet *set, gboolean renew, guint n_devices)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&set->lock);
    GPtrArray *chosen = g_ptr_array_new();
    gint64 now_ms = sg_clock_boot_ms();
    GHashTableIter iter;
    SgClaimEntry *entry;
    gint64 idle_ms = g_hash_table_size(set->by_id) > FEW_DEVICES ? 0 : SG_HOUR_MS;
    gboolean crowded = sg_is_crowded(g_hash_table_size(set->by_id), n_devices);

    set->repeat = FALSE;
    g_hash_table_iter_init(&iter, set->by_id);
    while (g_hash_table_iter_next(&iter, NULL, (gpointer *)&entry)) {
        gboolean leaves = crowded && is_idle_in_crowd(entry, now_ms);

        if (leaves)
            sg_device_claim_release(&entry->claim);
        if (needs_read(entry) || ((renew || leaves) && needs_write(entry))) {
            entry->must_read = needs_read(entry) || !sg_claim_entry_is_trusted(entry, now_ms);
            g_ptr_array_add(chosen, entry);
        } else if (leaves || (renew && now_ms - entry->checked_ms >
                                           (entry->claim.rivals ? SG_HOUR_MS : idle_ms))) {
            g_hash_table_iter_remove(&iter);
        }
    }
    return chosen;
}

static void note_clash(SgClaimSet *set, const SgClaimNotice *notice, gint64 hbase_ms)
{
    const SgClaimEntry *entry = g_hash_table_lookup(set->by_id, notice->device);
    const SgClaimSpan *span = entry ? sg_spans_find(entry->claim.own, notice->refused_ms) : NULL;

    if (!set->clash && span && notice->refused_ms <= span->last_ms &&
        hbase_ms - notice->stamp_ms < SG_CLAIM_LEASE_MS)
        set->clash = g_strdup_printf(
            "another gateway, named \"%s\", also has a device \"%s\", and its readings are not "
            "stored; give each gateway a name and a device_prefix of its own",
            notice->gateway, notice->device);
}

static void take_notices(SgClaimSet *set, const SgClaimReply *reply)
{
    guint64 seen = 0;
    GHashTableIter iter;
    SgClaimEntry *entry;

    g_clear_pointer(&set->clash, g_free);
    for (guint i = 0; i < reply->notices->len; i++) {
        seen += (guint64)((SgClaimNotice *)reply->notices->pdata[i])->stamp_ms;
        note_clash(set, reply->notices->pdata[i], reply->hbase_ms);
    }
    if (seen == set->notices_seen)
        return;
    set->notices_seen = seen;
    g_hash_table_iter_init(&iter, set->by_id);
    while (g_hash_table_iter_next(&iter, NULL, (gpointer *)&entry))
        entry->must_read |= sg_spans_have_reserve(entry->claim.own);
}

static gboolean exchange(Group *group, const GPtrArray *notices, GError **error)
{
    SgClaimSet *set = group->set;
    SgClaimReply reply;

    if (!sg_claims_table_exchange(group->client, &set->self.run, group->requests, group->count,
                                  notices, &reply, error))
        return FALSE;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&set->lock);

    take_notices(set, &reply);
    g_clear_pointer(&reply.notices, g_ptr_array_unref);
    set->last_reply = reply;
    for (guint i = 0; i < group->count; i++) {
        if (!group->requests[i].read)
            continue;
        sg_device_claim_update(&group->entries[i]->claim, &set->self,
                               g_steal_pointer(&group->requests[i].records), reply.hbase_ms);
        group->entries[i]->must_read = group->entries[i]->window_waits = FALSE;
        group->entries[i]->read_ms = reply.answered_ms;
    }
    return TRUE;
}

/* Each living rival gets one notice, if possible about a row that it holds up. */
static void add_notices(GPtrArray *notices, const SgClaimEntry *entry)
{
    const GArray *rivals = entry->claim.rivals;

    for (guint i = 0; rivals && i < rivals->len; i++) {
        const SgRival *rival = &g_array_index(rivals, SgRival, i);
        SgClaimNotice notice = { rival->record->run.id, .refused_ms = entry->refused_row_ms };
        guint at = 0;

        while (at < notices->len && ((SgClaimNotice *)notices->pdata[at])->run_id != notice.run_id)
            at++;
        if (rival->state == SG_RIVAL_ENDED || notice.run_id == 0 ||
            (at < notices->len && !notice.refused_ms))
            continue;
        if (at < notices->len)
            g_ptr_array_remove_index_fast(notices, at);
        notice.device = g_strdup(entry->id);
        g_ptr_array_add(notices, g_memdup2(&notice, sizeof notice));
    }
}

static GPtrArray *propose(Group *group, GPtrArray *notices)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&group->set->lock);
    GPtrArray *proposals = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    const SgClaimReply *last = &group->set->last_reply;
    /* A clock that is far ahead must not reserve all the time in between. */
    gint64 now_ms =
        MIN(sg_clock_wall_ms(),
            last->hbase_ms ? last->hbase_ms + sg_clock_boot_ms() - last->asked_ms : G_MAXINT64);

    for (guint i = 0; i < group->count; i++) {
        SgClaimEntry *entry = group->entries[i];
        SgClaimRequest *request = &group->requests[i];

        /* A claim that is to grow must be read afterwards, even if it was not read before. */
        request->read |= needs_read(entry);
        GArray *proposal = sg_device_claim_propose(&entry->claim, now_ms);

        request->spans = proposal;
        request->inherited_until_ms = entry->claim.inherited_until_ms;
        if (proposal)
            g_ptr_array_add(proposals, proposal);
        if (request->read)
            add_notices(notices, entry);
        entry->refused_row_ms = 0;
    }
    return proposals;
}

/* Returns the records of our ended runs that the granted claims replace, as SgClaimCell. They are
 * kept in @records. */
static GArray *grant(Group *group, GPtrArray *records)
{
    SgClaimSet *set = group->set;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&set->lock);
    GArray *replaced = g_array_new(FALSE, FALSE, sizeof(SgClaimCell));

    for (guint i = 0; i < group->count; i++) {
        SgClaimEntry *entry = group->entries[i];
        const SgClaimRequest *request = &group->requests[i];
        gboolean is_known =
            request->read ||
            (!entry->must_read && sg_claim_entry_is_trusted(entry, set->last_reply.answered_ms));

        if (!is_known ||
            (request->spans && !sg_device_claim_grant(&entry->claim, request->spans))) {
            entry->must_read = set->repeat = TRUE;
            continue;
        }
        entry->checked_ms = set->last_reply.asked_ms;
        GPtrArray *inherited = request->spans ? g_steal_pointer(&entry->claim.inherited) : NULL;

        for (guint j = 0; inherited && j < inherited->len; j++)
            g_array_append_vals(replaced, &(SgClaimCell){ entry->id, inherited->pdata[j] }, 1);
        if (inherited)
            g_ptr_array_extend_and_steal(records, inherited);
    }
    g_cond_broadcast(&set->progress);
    return replaced;
}

static gboolean update_group(Group *group, GError **error)
{
    g_autoptr(GPtrArray) notices =
        g_ptr_array_new_with_free_func((GDestroyNotify)sg_claim_notice_free);
    gboolean reads = FALSE;

    for (guint i = 0; i < group->count; i++) {
        group->requests[i] =
            (SgClaimRequest){ group->entries[i]->id, .read = group->entries[i]->must_read };
        reads |= group->requests[i].read;
    }
    if (reads && !exchange(group, NULL, error))
        return FALSE;
    G_GNUC_UNUSED g_autoptr(GPtrArray) proposals = propose(group, notices);

    if (!exchange(group, notices, error))
        return FALSE;
    g_autoptr(GPtrArray) records =
        g_ptr_array_new_with_free_func((GDestroyNotify)sg_claim_record_free);
    g_autoptr(GArray) replaced = grant(group, records);

    return sg_claims_table_delete(group->client, (SgClaimCell *)replaced->data, replaced->len,
                                  error);
}

gboolean sg_claim_set_run_round(SgClaimSet *set, SgClient *client, gboolean renew, guint n_devices,
                                GError **error)
{
    g_autoptr(GPtrArray) chosen = choose_entries(set, renew, n_devices);
    g_autofree SgClaimRequest *requests = g_new(SgClaimRequest, MIN(chosen->len, DEVICES_AT_ONCE));

    if (chosen->len == 0)
        return !renew || exchange(&(Group){ set, client }, NULL, error);
    for (guint at = 0; at < chosen->len; at += DEVICES_AT_ONCE) {
        Group group = { set, client, (SgClaimEntry **)chosen->pdata + at, requests,
                        MIN(chosen->len - at, DEVICES_AT_ONCE) };

        if (!update_group(&group, error))
            return FALSE;
    }
    return TRUE;
}

void sg_claim_set_release(SgClaimSet *set, SgClient *client)
{
    g_autoptr(GArray) requests = g_array_new(FALSE, FALSE, sizeof(SgClaimRequest));
    GHashTableIter iter;
    SgClaimEntry *entry;

    g_mutex_lock(&set->lock);
    g_hash_table_iter_init(&iter, set->by_id);
    while (g_hash_table_iter_next(&iter, NULL, (gpointer *)&entry)) {
        SgClaimRequest request = { entry->id, entry->claim.own, entry->claim.inherited_until_ms };

        sg_device_claim_release(&entry->claim);
        if (needs_write(entry))
            g_array_append_val(requests, request);
    }
    g_mutex_unlock(&set->lock);
    if (requests->len > 0)
        sg_claims_table_exchange(client, &set->self.run, (SgClaimRequest *)requests->data,
                                 requests->len, NULL, NULL, NULL);
}
