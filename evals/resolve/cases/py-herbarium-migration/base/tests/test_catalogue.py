import unittest

from herbarium.catalogue import accession, connect, of_genus, redetermine, specimen


class CatalogueTest(unittest.TestCase):
    def setUp(self):
        self.db = connect(":memory:")
        self.addCleanup(self.db.close)

    def test_a_specimen_is_stored(self):
        number = accession(self.db, "Bellis perennis", "2021-05-02")
        self.assertEqual(specimen(self.db, number)["collected"], "2021-05-02")

    def test_an_unknown_number(self):
        with self.assertRaises(KeyError):
            specimen(self.db, 7)

    def test_a_species_can_be_corrected(self):
        number = accession(self.db, "Quercus robur")
        redetermine(self.db, number, "Quercus petraea")
        self.assertEqual(specimen(self.db, number)["species"], "Quercus petraea")

    def test_a_genus(self):
        accession(self.db, "Bellis perennis")
        oak = accession(self.db, "Quercus robur")
        self.assertEqual(of_genus(self.db, "Quercus"), [oak])
