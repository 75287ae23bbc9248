/* Uses the null driver from many threads, and prints how many calls went wrong. */
#include <cuda.h>
#include <pthread.h>
#include <stdio.h>

enum { THREADS = 4, ROUNDS = 100000, SHORT_LIVES = 3000, HANDED_OVER = 5000 };

static CUcontext context;
static CUevent events[HANDED_OVER];
static _Atomic long faults;
#define OK(call) (faults += (call) != CUDA_SUCCESS)

static void *work(void *rounds) {
    OK(cuCtxSetCurrent(context));
    for (long round = 0; round < (long)rounds; round++) {
        CUstream stream;
        void *pinned;
        int priority, own = -(int)((round + (unsigned long)&stream / 4096) % 6);
        OK(cuStreamCreateWithPriority(&stream, 0, own));
        OK(cuMemAllocHost(&pinned, 8));
        OK(cuStreamGetPriority(stream, &priority));
        faults += priority != own;
        OK(cuMemFreeHost(pinned));
        OK(cuStreamDestroy(stream));
    }
    return NULL;
}

static void *make_events(void *unused) {
    OK(cuCtxSetCurrent(context));
    for (int i = 0; i < HANDED_OVER; i++) OK(cuEventCreate(&events[i], 0));
    return unused;
}

int main(void) {
    pthread_t threads[THREADS];
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&context, 0));
    for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, work, (void *)ROUNDS);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    /* Either of these would use up the objects, if a thread kept the slots that it freed. */
    for (int i = 0; i < SHORT_LIVES; i++) {
        pthread_create(threads, NULL, work, (void *)1);
        pthread_join(threads[0], NULL);
    }
    for (int round = 0; round < 20; round++) {
        pthread_create(threads, NULL, make_events, NULL);
        pthread_join(threads[0], NULL);
        for (int i = 0; i < HANDED_OVER; i++) OK(cuEventDestroy(events[i]));
    }
    printf("%ld faults\n", faults);
    return 0;
}
