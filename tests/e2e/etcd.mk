ETCD_DRIVER := $(BUILD)/tests/e2e/etcd/driver

unit-programs: $(ETCD_DRIVER)

$(ETCD_DRIVER): $(BUILD)/obj/tests/e2e/etcd/driver.o $(LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(LIBS)

-include $(BUILD)/obj/tests/e2e/etcd/driver.d
