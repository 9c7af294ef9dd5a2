"""A stand-in for logind on the node lab's private bus. SIGUSR1 announces a shutdown; SIGUSR2 cancels it."""

import os
import signal
from pathlib import Path

import dbus
import dbus.service
from dbus.mainloop.glib import DBusGMainLoop
from gi.repository import GLib

MANAGER = "org.freedesktop.login1.Manager"
INHIBIT_DELAY_MAX_USEC = 300_000_000


class Logind(dbus.service.Object):
    @dbus.service.method("org.freedesktop.DBus.Properties", "ss", "v")
    def Get(self, interface, name):
        return dbus.UInt64(INHIBIT_DELAY_MAX_USEC)  # the only property that the kubelet reads

    @dbus.service.method(MANAGER, "ssss", "h")
    def Inhibit(self, what, who, why, mode):
        with open(os.devnull) as lock:
            return dbus.types.UnixFd(lock)

    @dbus.service.signal(MANAGER, "b")
    def PrepareForShutdown(self, active):
        pass

    def announce(self, active):
        self.PrepareForShutdown(active)
        return GLib.SOURCE_CONTINUE


bus = dbus.bus.BusConnection("unix:path=/run/dbus/system_bus_socket", mainloop=DBusGMainLoop())
name = dbus.service.BusName("org.freedesktop.login1", bus)
logind = Logind(bus, "/org/freedesktop/login1")
GLib.unix_signal_add(GLib.PRIORITY_DEFAULT, signal.SIGUSR1, logind.announce, True)
GLib.unix_signal_add(GLib.PRIORITY_DEFAULT, signal.SIGUSR2, logind.announce, False)
Path("/run/fake-logind.pid").write_text(f"{os.getpid()}\n")
GLib.MainLoop().run()
