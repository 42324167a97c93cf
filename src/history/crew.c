#include "history/crew.h"

#include <pthread.h>

#define HANDS 4

typedef struct {
    SgCrewJob job;
    gpointer data;
    pthread_mutex_t turn;
    GError *error;
} Crew;

struct SgHand {
    Crew *crew;
    SgClient *client;
    GThread *thread;
};

static gpointer work(gpointer data)
{
    SgHand *hand = data;
    Crew *crew = hand->crew;
    g_autoptr(GError) failure = NULL;

    sg_hand_resume(hand);
    if (!crew->job(hand, crew->data, &failure) && !crew->error)
        crew->error = g_steal_pointer(&failure);
    sg_hand_yield(hand);
    return NULL;
}

gboolean sg_crew_run(const SgHbaseConfig *config, SgCrewJob job, gpointer data, GError **error)
{
    Crew crew = { job, data, PTHREAD_MUTEX_INITIALIZER };
    SgHand hands[HANDS];

    for (SgHand *hand = hands; hand < hands + HANDS; hand++) {
        *hand = (SgHand){ &crew, sg_client_new(config, -1) };
        hand->thread = g_thread_new("crew", work, hand);
    }
    for (SgHand *hand = hands; hand < hands + HANDS; hand++) {
        g_thread_join(hand->thread);
        sg_client_free(hand->client);
    }
    if (crew.error)
        g_propagate_error(error, crew.error);
    return !crew.error;
}

SgClient *sg_hand_yield(SgHand *hand)
{
    pthread_mutex_unlock(&hand->crew->turn);
    return hand->client;
}

void sg_hand_resume(SgHand *hand)
{
    pthread_mutex_lock(&hand->crew->turn);
}

gboolean sg_hand_may_go_on(const SgHand *hand)
{
    return !hand->crew->error;
}

SgPage *sg_hand_next_page(SgHand *hand, SgCursor *cursor, GError **error)
{
    if (!sg_hand_may_go_on(hand)) {
        g_propagate_error(error, g_error_copy(hand->crew->error));
        return NULL;
    }
    sg_cursor_set_client(cursor, sg_hand_yield(hand));
    SgPage *page = sg_cursor_next(cursor, error);

    sg_hand_resume(hand);
    return page;
}
