// This library adds some seconds to the wall clock of a program that preloads it. The seconds are in a file that all
// processes map, so they jump together. libfaketime cannot do this job: it allocates when it reads its file, which
// corrupts the heap when PostgreSQL reads the clock in a signal handler.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static int (*real_clock_gettime)(clockid_t, struct timespec *);
static const volatile int64_t *offset;

__attribute__((constructor)) static void load(void) {
	real_clock_gettime = dlsym(RTLD_NEXT, "clock_gettime");
	int file = open(getenv("CLOCK_OFFSET_FILE"), O_RDONLY);
	offset = mmap(NULL, sizeof *offset, PROT_READ, MAP_SHARED, file, 0);
	if (offset == MAP_FAILED) {
		abort();
	}
	close(file);
}

int clock_gettime(clockid_t clock, struct timespec *now) {
	if (offset == NULL) { // Another library's constructor may run first.
		load();
	}
	int failed = real_clock_gettime(clock, now);
	if (!failed && clock == CLOCK_REALTIME) {
		now->tv_sec += *offset;
	}
	return failed;
}

int gettimeofday(struct timeval *now, void *zone) {
	struct timespec precise;
	int failed = clock_gettime(CLOCK_REALTIME, &precise);
	*now = (struct timeval){precise.tv_sec, precise.tv_nsec / 1000};
	return failed;
}

time_t time(time_t *into) {
	struct timespec now;
	clock_gettime(CLOCK_REALTIME, &now);
	if (into != NULL) {
		*into = now.tv_sec;
	}
	return now.tv_sec;
}
