/* How deep recursion may go. Every thread is taken to have LC_SURE_STACK bytes for it. Past those,
   the system is asked where the stack ends, and LC_STACK_MARGIN bytes are left for the last frame,
   the C library and signal handlers. Stacks grow down. */
#ifdef __wasm__
enum { LC_SURE_STACK = 64 << 10 };
#else
enum { LC_SURE_STACK = 16 << 10 };
#endif
enum { LC_MOST_STACK = 512 << 10, LC_STACK_MARGIN = 32 << 10 };

/* On wasm a frame takes room in memory only if it has an object there. */
#if defined LC_GNU && !defined __wasm__
#define LC_FRAME ((uintptr_t)__builtin_frame_address(0))
#else
#define LC_FRAME ((uintptr_t)&(volatile char){0})
#endif

typedef struct { uintptr_t low, high; } lc_stack_bounds;
typedef struct { uintptr_t limit, start; } lc_stack;

#if defined __linux__ && defined LC_GNU
void *lc_thread(void) __asm__("pthread_self");
int lc_thread_attributes(void *thread, void *attributes) __asm__("pthread_getattr_np");
int lc_attributes_stack(const void *attributes, void **low, size_t *bytes) __asm__("pthread_attr_getstack");
int lc_attributes_destroy(void *attributes) __asm__("pthread_attr_destroy");

LC_INLINE lc_stack_bounds lc_thread_stack(void) {
    static _Thread_local lc_stack_bounds known;
    uint64_t attributes[32];
    if (!known.high && !lc_thread_attributes(lc_thread(), attributes)) {
        void *low;
        size_t bytes;
        if (!lc_attributes_stack(attributes, &low, &bytes)) known = (lc_stack_bounds){(uintptr_t)low, (uintptr_t)low + bytes};
        lc_attributes_destroy(attributes);
    }
    return known;
}
#elif defined __APPLE__ && defined LC_GNU
void *lc_thread(void) __asm__("_pthread_self");
uintptr_t lc_thread_stack_top(void *thread) __asm__("_pthread_get_stackaddr_np");
size_t lc_thread_stack_bytes(void *thread) __asm__("_pthread_get_stacksize_np");

LC_INLINE lc_stack_bounds lc_thread_stack(void) {
    uintptr_t high = lc_thread_stack_top(lc_thread());
    return (lc_stack_bounds){high - lc_thread_stack_bytes(lc_thread()), high};
}
#elif defined _WIN32
void __stdcall GetCurrentThreadStackLimits(uintptr_t *low, uintptr_t *high);

LC_INLINE lc_stack_bounds lc_thread_stack(void) {
    uintptr_t low, high;
    GetCurrentThreadStackLimits(&low, &high);
    /* The guard pages, and the room that is promised to a handler of overflows, lie inside. */
    return (lc_stack_bounds){low + (32 << 10), high};
}
#else
LC_INLINE lc_stack_bounds lc_thread_stack(void) { return (lc_stack_bounds){0, 0}; }
#endif

LC_INLINE lc_stack lc_stack_from(uintptr_t frame) {
    return (lc_stack){frame > LC_SURE_STACK ? frame - LC_SURE_STACK : 0, frame};
}

/* For a frame past the limit: whether it is still past it once the system has been asked. A
   coroutine's stack is not the thread's, and keeps the first limit. */
static LC_ATTRIBUTES(cold, noinline, unused)
bool lc_stack_is_spent(const lc_stack *stack, uintptr_t frame) {
    lc_stack_bounds bounds = lc_thread_stack();
    if (frame < bounds.low || stack->start > bounds.high) return true;
    bool is_ample = stack->start - bounds.low > LC_MOST_STACK + LC_STACK_MARGIN;
    uintptr_t limit = is_ample ? stack->start - LC_MOST_STACK : bounds.low + LC_STACK_MARGIN;
    if (frame >= limit) ((lc_stack *)stack)->limit = limit;
    return frame < limit;
}

#define LC_IS_TOO_DEEP(stack) (LC_UNLIKELY(LC_FRAME < (stack).limit) && lc_stack_is_spent(&(stack), LC_FRAME))
