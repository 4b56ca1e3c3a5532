PACKAGES += zlib
