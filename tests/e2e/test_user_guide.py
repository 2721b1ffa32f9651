"""The user guide works in a local pool."""

import unittest

from pool import PoolTest
from user_guide import follow_guide


class UserGuide(PoolTest):
    def test_from_start_to_end(self):
        follow_guide(self, self.new_pool(start=False), own_pool=True)


if __name__ == "__main__":
    unittest.main()
