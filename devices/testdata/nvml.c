/* A stand-in for libnvidia-ml.so.1 with two identical cards. Macros choose a fault:
 * OLD and BARE leave functions out, and the rest change what calls return. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { OK = 0, NOT_SUPPORTED = 3, INSUFFICIENT_SIZE = 7, GPU_IS_LOST = 15 };
typedef struct { unsigned bus; } *Device;
typedef struct { char legacy[16]; unsigned domain, bus, device, id, subsystem; char text[32]; } Pci;

#ifndef INIT
#define INIT OK
#endif
#ifndef SENSORS
#define SENSORS OK
#endif

#ifndef EMPTY
int nvmlInit_v2(void) {
#ifdef STUCK
  for (;;) pause();
#endif
  return INIT;
}
#endif
int nvmlDeviceGetCount_v2(unsigned *n) { *n = 2; return OK; }
int nvmlDeviceGetHandleByIndex_v2(unsigned i, Device *d) {
  static unsigned buses[] = {0xea, 0xeb};
#ifdef LOST
  if (i == 0) return GPU_IS_LOST;
#endif
  *d = (Device)&buses[i];
  return OK;
}
int nvmlDeviceGetPciInfo_v3(Device d, Pci *p) {
  p->id = 0x268410de;
  snprintf(p->text, sizeof p->text, "00000000:%02X:00.0", d->bus);
  return OK;
}

#ifndef BARE
int nvmlDeviceGetName(Device d, char *s, unsigned n) { strncpy(s, "NVIDIA Stand-in", n); return OK; }
int nvmlSystemGetDriverVersion(char *s, unsigned n) { strncpy(s, "580.1", n); return OK; }
int nvmlSystemGetCudaDriverVersion(int *v) { *v = 12080; return OK; }
int nvmlDeviceGetCudaComputeCapability(Device d, int *major, int *minor) { *major = 8; *minor = 9; return OK; }
int nvmlDeviceGetPowerManagementLimit(Device d, unsigned *mW) { *mW = 450000; return SENSORS; }
int nvmlDeviceGetTemperatureThreshold(Device d, int kind, unsigned *C) { *C = kind == 1 ? 92 : 97; return SENSORS; }
int nvmlDeviceGetPowerUsage(Device d, unsigned *mW) { *mW = 200000; return SENSORS; }
int nvmlDeviceGetClockInfo(Device d, int kind, unsigned *MHz) { *MHz = kind == 1 ? 2500 : 10000; return SENSORS; }
int nvmlDeviceGetUtilizationRates(Device d, unsigned *percent) { percent[0] = 90; percent[1] = 5; return SENSORS; }
int nvmlDeviceGetComputeRunningProcesses_v3(Device d, unsigned *n, struct { unsigned pid; uint64_t used; unsigned ids[2]; } *p) {
  if (*n < 2) return INSUFFICIENT_SIZE;
  *n = 2;
  p[0].pid = getpid();
  p[1].pid = 1;
  return SENSORS;
}

#ifdef OLD
int nvmlDeviceGetMemoryInfo(Device d, uint64_t *m) { m[0] = 8000; m[2] = 3000; return SENSORS; }
int nvmlDeviceGetTemperature(Device d, int sensor, unsigned *c) { *c = 70; return SENSORS; }
int nvmlDeviceGetCurrentClocksThrottleReasons(Device d, uint64_t *bits) { *bits = 0x422; return SENSORS; }
#else
int nvmlDeviceGetMemoryInfo_v2(Device d, uint64_t *m) { m[1] = 8000; m[4] = 3000; return SENSORS; }
int nvmlDeviceGetTemperatureV(Device d, int *t) { t[2] = 70; return SENSORS; }
int nvmlDeviceGetCurrentClocksEventReasons(Device d, uint64_t *bits) { *bits = 0x422; return SENSORS; }
int nvmlDeviceGetTotalEnergyConsumption(Device d, uint64_t *mJ) {
  static uint64_t total = 7000;
#ifdef STUCK_READING
  for (;;) pause();
#endif
  *mJ = total += 50000;
  return SENSORS;
}
#endif
#endif
