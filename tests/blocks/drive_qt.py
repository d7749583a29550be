# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs the compiled Qt example, in the working folder, until an alarm. Prints its panel."""

import json
import runpy

from PyQt5 import QtCore, QtWidgets

application = QtWidgets.QApplication([])
example = runpy.run_path("simulated_sky.py")["simulated_sky"](attack_at=4)
example.set_budget(2.0)
example.start()
example.show()
table, alarm_list = example.tracks.table, example.tracks.alarm_list
timer = QtCore.QTimer(timeout=lambda: alarm_list.count() and application.quit())
timer.start(50)
application.exec_()
example.stop()
example.wait()

columns = range(table.columnCount())
rows = [[table.item(row, column).text() for column in columns] for row in range(table.rowCount())]
alarms = [alarm_list.item(row).text() for row in range(alarm_list.count())]
print(json.dumps({"rows": rows, "alarms": alarms}))
