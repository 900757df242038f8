"""Runs the pyverbs tests in the current folder, and writes each one's outcome to outcomes.json."""
import json
import random
import sys
import unittest

sys.path[:0] = ['.', 'tests']
import tests
from args_parser import parser

parser.parse_args()
outcomes = {}


class Recorder(unittest.TestResult):
    def startTest(self, test):
        # The suite draws its QP attributes at random, and some draws make a test skip.
        random.seed(test.id())
        super().startTest(test)

    def record(self, test, outcome, detail=''):
        outcomes[test.id().removeprefix('tests.')] = {'outcome': outcome, 'detail': detail}

    def addSuccess(self, test):
        self.record(test, 'passed')

    def addSkip(self, test, reason):
        self.record(test, 'skipped', reason)

    def addError(self, test, error):
        self.record(test, 'failed', str(error[1]))

    addFailure = addError


unittest.defaultTestLoader.loadTestsFromModule(tests).run(Recorder())
with open('outcomes.json', 'w') as file:
    json.dump(outcomes, file)
