# The program on the GnuTLS flavour of libcurl, which git brings along on Debian and Ubuntu.
$(PROGRAM)-gnutls: $(PROGRAM_OBJECTS) $(LIBRARY)
	$(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(filter-out -lcurl,$(LIBS)) -l:libcurl-gnutls.so.4

test-prerequisites: $(PROGRAM)-gnutls
